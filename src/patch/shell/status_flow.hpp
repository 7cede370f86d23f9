#pragma once

#include "patch/shell/node_path.hpp"

/// Works out how a script reacts to the failure of one of its commands.
namespace ztune::shell {

/// What becomes of a command's failure.
struct StatusFlow {
    enum class Effect : std::uint8_t {
        fails_job,  ///< The job fails too.
        masked,     ///< The script may go on and succeed.
        background, ///< A background job fails, and only `wait` can see its status.
        fallback,   ///< The script runs another program instead.
    };

    Effect effect = Effect::fails_job;
    /// The level of the outermost simple command that fails as a result. That is the command
    /// itself, or a command that starts a shell around it.
    std::size_t command_level = 0;
    /// For `background`, the level of the and-or list that is followed by `&`.
    std::size_t and_or_level = 0;
};

/// Follows a failure outwards through the script. An unclear case counts as `masked`. `fallbacks`
/// are the commands that run only after this command has failed.
StatusFlow trace_failure(const Trace& trace, const Invocation& invocation,
                         const std::vector<const Invocation*>& fallbacks = {});

/// Whether the script runs `later` only if `earlier` has failed, as in `earlier || later`.
bool runs_only_after_failure(const Invocation& earlier, const Invocation& later);

/// Whether the command is in a loop that retries it until it succeeds, as opposed to a loop that
/// runs it once for each of several inputs.
bool is_in_retry_loop(const Invocation& invocation);

/// Whether `||`, `!`, `if` or a loop's condition tests the command's status.
bool is_status_tested(const Invocation& invocation);

/// Whether the action of a `trap` command, or a function that the action names, contains the text.
bool trap_action_contains(const Trace& trace, const Invocation& trap, std::string_view text);

} // namespace ztune::shell
