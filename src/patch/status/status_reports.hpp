#pragma once

#include <set>
#include <string>
#include <string_view>

/// The shell code that is added to a script so that it reports a failure in its log. It is POSIX
/// shell on one line, needs no file, and runs no command of its own unless something has failed or
/// runs in the background. extract/crash_reports.hpp reads what it prints.
namespace ztune::status_reports {

/// In a command substitution, bash 5.2 loses the first `;` after a here-document. So wherever
/// that may be one of ours, it stands between two assignments, or between this one and a
/// builtin. Such commands do the same with and without it.
constexpr std::string_view spare_separator = "zt_w=; ";

/// How the failure of one command is reported.
struct CrashReport {
    /// A word of shell that gives the program's label.
    std::string label;
    /// The label is a variable, which is empty where the command is not watched.
    bool label_may_be_empty = false;
    /// The statuses that are no crash.
    std::set<int> ignored_codes;
    /// Python exits with an ordinary error when the reader of its output has gone.
    bool pipe_may_close = false;
    /// The descriptor that leads to the job's log.
    char descriptor = '2';
    /// Where a later attempt may replace the failure, the name of the job. Otherwise empty.
    std::string job_name;
    /// Leaves out the status, for a service that takes only short commands.
    bool brief = false;
};

/// What to write before and after a command.
struct WrapperCode {
    std::string before;
    std::string after;
};

/// For a simple command. `piped` says that it has a subshell of its own already. That subshell
/// now outlives the program, so it must survive the signals that the script has traps for.
/// With `withdraws`, a `withdrawal` comes first.
WrapperCode wrap_command(const CrashReport& report, bool piped, bool is_exec, bool withdraws,
                         const std::string& trapped);

/// A command that withdraws the report of an earlier failure, if there was one. It keeps `$?`.
std::string retraction_code(const CrashReport& report);

/// A command that notes the background job which was just started. `depth` keeps the jobs of a
/// subshell apart from those of its parent.
std::string track_job_code(const CrashReport& report, std::size_t depth);

/// For a `wait` command, which then reports the failures of the noted jobs.
WrapperCode wrap_wait(CrashReport report, std::size_t depth);

} // namespace ztune::status_reports
