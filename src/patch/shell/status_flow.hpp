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

} // namespace ztune::shell
