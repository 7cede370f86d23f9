#pragma once

#include "patch/shell/node_path.hpp"

/// Follows a command's exit status outwards through the script that runs it.
namespace ztune::shell {

/// What becomes of a command's failure.
struct StatusFlow {
    enum class Effect : std::uint8_t {
        fails_job,  ///< The job ends with it.
        masked,     ///< The script may go on and succeed.
        background, ///< It is the status of a background job, which only `wait` can give.
        fallback,   ///< The script runs another program in its place.
    };

    Effect effect = Effect::fails_job;
    /// The index in the path of the outermost simple command that fails with it. That is the
    /// command itself, or one that starts a shell around it.
    std::size_t command_level = 0;
    /// For `background`, the index in the path of the chain that is followed by `&`.
    std::size_t and_or_level = 0;
};

/// In doubt it says `lost`. `fallbacks` are the commands that run only after this one has failed.
StatusFlow trace_failure(const Trace& trace, const Invocation& invocation,
                         const std::vector<const Invocation*>& fallbacks = {});

/// Whether the script runs `later` only if `earlier` has failed, as in `earlier || later`.
bool runs_only_after_failure(const Invocation& earlier, const Invocation& later);

/// Whether the command is in a loop that tries again until it works. The other kind of loop runs
/// it once for each of several inputs.
bool is_in_retry_loop(const Invocation& invocation);

/// Whether `||`, `!`, `if` or a loop's condition tests the command's status.
bool is_status_tested(const Invocation& invocation);

/// Whether the action of a `trap` command, or a function that the action names, contains the text.
bool trap_action_contains(const Trace& trace, const Invocation& trap, std::string_view text);

} // namespace ztune::shell
