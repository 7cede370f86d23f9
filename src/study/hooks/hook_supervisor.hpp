#pragma once

#include "io/subprocess.hpp"

#include <memory>

namespace ztune {

/// The first argument that makes ztune the supervisor of a hook.
constexpr std::string_view supervise_hook_command = "__hook";

/// Starts a hook under a supervisor. The hook and all its descendants are killed if the returned
/// object is destroyed while the hook runs. At the latest, they are killed when this process ends,
/// even by `kill -9`.
std::unique_ptr<Subprocess> start_supervised(SpawnOptions hook, Duration time_limit,
                                             std::size_t output_limit);

/// The supervisor's main function. It takes the arguments after `supervise_hook_command`, and exits
/// with the hook's status.
[[noreturn]] void supervise_hook(const Strings& arguments);

} // namespace ztune
