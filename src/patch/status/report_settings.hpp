#pragma once

#include "patch/status/status_reports.hpp"
#include "patch/status/watched_programs.hpp"

// Works out from the surrounding script which exit statuses to report, and where to write them.
namespace ztune {

/// Adds to the report the ways in which the script ends the program on purpose: with `timeout`,
/// with a signal, or by closing the pipe that it writes to.
void allow_expected_exits(const shell::Trace& trace, const WatchedProgram& program,
                          status_reports::CrashReport& report);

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
