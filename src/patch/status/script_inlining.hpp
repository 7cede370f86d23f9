#pragma once

#include "patch/status/watched_programs.hpp"

namespace ztune {

struct InlinedScripts {
    ProcessSpec slot;
    /// The files, as the commands name them.
    Strings names;
    /// The folders in which those files may have others that they run.
    Strings folders;
    /// A file could change before it runs, and then the job runs the file and not its copy.
    bool may_change = false;
    /// A script that `srun` or another launcher starts is copied too.
    bool through_launchers = false;
};

/// Turns each watched `bash run.sh` or `./run.sh` into `bash -c TEXT run.sh`, whose text can be
/// edited without writing the file. It does so only where the script cannot tell the difference.
/// `trace` is that of `scripts.slot`, and the first of `scripts.folders` is the job's own. If
/// `only` is given, other files are left alone. Returns whether there was such a command.
bool inline_script_files(InlinedScripts& scripts, const shell::Trace& trace,
                         const std::vector<WatchedProgram>& watched, const Strings* only);

/// Gives each `source run.sh` a copy of the file's text, which runs through `eval` if the file is
/// still the same. Returns nothing if there is no such command.
std::optional<ProcessSpec> inline_sourced_files(const ProcessSpec& slot, const shell::Trace& trace,
                                                const std::string& workdir);

/// The name of the file whose text the command runs with `-c`. Empty for any other command.
std::string inlined_file_name(const shell::Invocation& command);

/// Whether it is the command with which a copy gives way to a file that has changed.
bool reruns_file(const shell::Invocation& command);

} // namespace ztune
