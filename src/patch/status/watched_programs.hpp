#pragma once

#include "patch/shell/trace.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// A command whose failure is to fail its trial.
struct WatchedProgram {
    const shell::Invocation* invocation = nullptr;
    /// Names it in the log. It is one word with no digits, and a fallback has the same.
    std::string label;
    /// The commands that the script runs in its place if it fails.
    std::vector<const shell::Invocation*> fallbacks;
    /// It runs after a failure of a command with its label, and replaces that failure.
    bool is_retry = false;
    /// The script stops it with a signal, so an end by that signal is no crash.
    bool is_killed = false;
    /// It runs in the background, and no `wait` is meant for it.
    bool is_unawaited = false;
    /// Another command is more likely the training program, so this one need not be installed.
    bool is_secondary = false;
};

/// Chooses the training program among a script's commands, and the other programs of the user's
/// whose failure the script does not expect. Probes, servers, and helpers for setting up or
/// cleaning up are left out. `templated` has the ids of the commands that hold a parameter's
/// template.
std::vector<WatchedProgram> find_watched_programs(const shell::Trace& trace,
                                                  const ProcessSpec& slot, const Patch& patch,
                                                  const Strings& templated);

/// Whether the command sends a signal to a process.
bool sends_signal(const shell::Invocation& invocation);

} // namespace ztune
