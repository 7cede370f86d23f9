#pragma once

#include "platform/batch/directives.hpp"

namespace ztune::batch {

/// The line below a script's directives that hands the job to its supervisor, which then runs the
/// script again, past that line.
std::string exec_supervisor_line(const std::string& name, const std::string& folder);

/// The supervisor: a shell script that claims the job's folder, keeps its output, passes signals on
/// to it, ends it after the seconds in the folder's file `timeout`, and records its start and its
/// end.
std::string supervisor_script(SchedulerKind kind, const std::string& name,
                              const std::string& folder, const Json& job);

} // namespace ztune::batch
