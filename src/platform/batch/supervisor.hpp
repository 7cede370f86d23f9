#pragma once

#include "platform/batch/directives.hpp"

namespace ztune::batch {

/// Returns the line that is inserted after a script's directives to start the supervisor. The
/// supervisor then runs the script again, and the line does nothing the second time.
std::string exec_supervisor_line(const std::string& name, const std::string& folder);

/// Returns the supervisor, a shell script that wraps the job. It claims the job's folder, saves the
/// output, forwards signals, enforces the folder's `timeout` file, and records the start and end.
std::string supervisor_script(SchedulerKind kind, const std::string& name,
                              const std::string& folder, const Json& job);

} // namespace ztune::batch
