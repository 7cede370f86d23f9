#pragma once

#include "patch/shell/node_path.hpp"

/// Recognises how a script reacts to a command's failure.
namespace ztune::shell {

/// Whether the script runs `later` only if `earlier` has failed, as in `earlier || later`.
bool runs_only_after_failure(const Invocation& earlier, const Invocation& later);

/// Whether the command is in a loop that tries again until it works. The other kind of loop runs
/// it once for each of several inputs.
bool is_in_retry_loop(const Invocation& invocation);

/// Whether `||`, `!`, `if` or a loop's condition tests the command's status.
bool is_status_tested(const Invocation& invocation);

} // namespace ztune::shell
