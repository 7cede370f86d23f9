#pragma once

#include "patch/shell/trace.hpp"

namespace ztune {

/// How code that is added around a command can write to the job's log.
struct LogDescriptor {
    /// Standard error, unless the script redirects that.
    char number = '2';
    /// The script that must first make `number` a copy of its standard error, if any.
    const shell::Node* dup_script = nullptr;
    /// False where what is written may end up elsewhere.
    bool reaches_log = true;
};

/// `path` ends with the command.
LogDescriptor choose_log_descriptor(const shell::Trace& trace, const shell::NodePath& path);

} // namespace ztune
