#pragma once

#include "patch/shell/trace.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// A command whose failure should fail the trial.
struct WatchedProgram {
    const shell::Invocation* invocation = nullptr;
    /// The program's name in the log. It is one word with no digits, which its fallbacks share.
    std::string label;
    /// The commands that the script runs instead if this command fails.
    std::vector<const shell::Invocation*> fallbacks;
    /// The command retries a failed command with the same label, and replaces its result.
    bool is_retry = false;
    /// The script stops the program with a signal, so that signal does not count as a crash.
    bool is_killed = false;
    /// The program runs in the background, and the script never waits for it.
    bool is_unawaited = false;
    /// Another command is more likely to be the training program, so "not found" is not a crash.
    bool is_secondary = false;
};

/// Returns the training program among a script's commands, and the user's other programs whose
/// failure the script does not expect. Probes, servers, and helpers that set up or clean up are
/// left out. `templated` has the ids of the commands that contain a parameter's template.
std::vector<WatchedProgram> find_watched_programs(const shell::Trace& trace,
                                                  const ProcessSpec& process, const Patch& patch,
                                                  const Strings& templated);

bool sends_signal(const shell::Invocation& invocation);

} // namespace ztune
