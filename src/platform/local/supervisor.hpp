#pragma once

#include <span>
#include <string_view>

namespace ztune::local {

/// The first argument that makes ztune a supervisor; the job's folder is the second.
constexpr std::string_view supervise_command = "__supervise";

/// If the arguments ask for a supervisor, runs the job of that folder to its end, records how it
/// ended, and returns true. The job is left alone if another supervisor has claimed it.
bool run_supervisor(std::span<char*> arguments);

} // namespace ztune::local
