#pragma once

#include "patch/status/watched_programs.hpp"

namespace ztune {

struct InlinedScripts {
    ProcessSpec process;
    /// The inlined files, as the commands name them.
    Strings names;
    /// The folders in which to look for further scripts that the inlined files run.
    Strings folders;
    /// A file could change before it runs, and then the job runs the file and not its copy.
    bool may_change = false;
    /// Scripts that `srun` or another launcher starts are inlined too.
    bool through_launchers = false;
};

/// Turns each watched `bash run.sh` or `./run.sh` into `bash -c TEXT run.sh`, so that the text can
/// be edited without writing to the file. A script that could notice the difference is left alone.
/// `trace` must be the trace of `scripts.process`, and `scripts.folders` must start with the job's
/// folder. If `only` is given, only those files are inlined. Returns whether any file was inlined.
bool inline_script_files(InlinedScripts& scripts, const shell::Trace& trace,
                         const std::vector<WatchedProgram>& watched, const Strings* only);

/// Gives each `source run.sh` a copy of the file's text, which runs through `eval` if the file is
/// still the same. Returns nothing if there is no such command.
std::optional<ProcessSpec> inline_sourced_files(const ProcessSpec& process,
                                                const shell::Trace& trace,
                                                const std::string& workdir);

/// Returns the name of the file whose text the command runs with `-c`, or empty.
std::string inlined_file_name(const shell::Invocation& command);

/// Whether this is the `exec` by which an inlined copy runs its file if the file has changed.
bool reruns_file(const shell::Invocation& command);

} // namespace ztune
