#pragma once

#include "patch/shell/trace.hpp"

namespace ztune {

/// How code that is added around a command can write to the job's log.
struct LogDescriptor {
    /// Standard error, unless the script redirects that.
    char number = '2';
    /// The script that must first make `number` a copy of its standard error, if any.
    const shell::Node* saved_by = nullptr;
    /// False where what is written may end up elsewhere.
    bool reaches_log = true;
};

/// `path` ends with the command.
LogDescriptor log_descriptor_for(const shell::Trace& trace, const shell::Path& path);

} // namespace ztune
