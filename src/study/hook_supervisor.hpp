#pragma once

#include "io/subprocess.hpp"

#include <memory>

namespace ztune {

/// The first argument that makes ztune the supervisor of a hook.
constexpr std::string_view supervise_hook_command = "__hook";

/// Starts a hook under a supervisor. The hook and all that it has started are killed if the result
/// is destroyed while the hook runs, and at the latest when this process ends, however it ends.
std::unique_ptr<Subprocess> start_supervised(SpawnOptions hook, Duration time_limit,
                                             std::size_t output_limit);

/// Is the supervisor, given the arguments after `supervise_hook_command`. It ends as the hook does.
[[noreturn]] void supervise_hook(const Strings& arguments);

} // namespace ztune
