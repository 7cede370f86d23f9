#pragma once

#include "patch/status/watched_programs.hpp"

namespace ztune {

struct InlinedScripts {
    Slot slot;
    /// The files, as the commands name them.
    Strings names;
};

/// Turns each watched `bash run.sh` or `./run.sh` into `bash -c TEXT run.sh`, whose text can be
/// edited without writing the file. It does so only where the script cannot tell the difference.
/// Returns nothing if there is no such command.
std::optional<InlinedScripts> inline_script_files(const Slot& slot, const shell::Trace& trace,
                                                  const std::vector<WatchedProgram>& watched,
                                                  const std::string& workdir);

} // namespace ztune
