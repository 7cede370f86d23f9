#pragma once

#include "patch/status/status_reports.hpp"
#include "patch/status/watched_programs.hpp"

// Works out from the surrounding script which exit statuses to report, and where to write them.
namespace ztune {

/// Makes the report ignore the exits that the script causes on purpose: with `timeout`, with a
/// signal, or by closing the pipe that the program writes to.
void allow_expected_exits(const shell::Trace& trace, const WatchedProgram& program,
                          status_reports::CrashReport& report);

/// The file descriptor through which code that is inserted around a command reaches the job's log.
struct LogDescriptor {
    /// Standard error, unless the script redirects that.
    char number = '2';
    /// The script that must first make `number` a copy of its standard error, if any.
    const shell::Node* dup_script = nullptr;
    /// False if the output may end up somewhere other than the log.
    bool reaches_log = true;
};

/// `path` must end with the command.
LogDescriptor choose_log_descriptor(const shell::Trace& trace, const shell::NodePath& path);

} // namespace ztune
