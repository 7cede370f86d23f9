#pragma once

#include <set>
#include <string>
#include <string_view>

/// The shell code that is inserted into a script to report a failure in the log. The code is POSIX
/// shell on one line and needs no file. It runs no command unless a program has failed or runs in
/// the background. metrics/crash_reports.hpp reads what it prints.
namespace ztune::status_reports {

/// In a command substitution, bash 5.2 drops the first `;` after a here-document. Wherever that
/// could be an inserted `;`, the code puts it between two assignments, or between this dummy
/// assignment and a builtin. Such commands work the same with and without the `;`.
constexpr std::string_view spare_separator = "zt_w=; ";

/// How the failure of one command is reported.
struct CrashReport {
    /// A shell word that expands to the program's label.
    std::string label;
    /// The label is a variable, which is empty where the command is not watched.
    bool label_may_be_empty = false;
    /// The exit statuses that do not count as a crash.
    std::set<int> ignored_codes;
    /// The program's output pipe may close early, which makes Python exit with an ordinary error.
    bool pipe_may_close = false;
    /// The descriptor that leads to the job's log.
    char descriptor = '2';
    /// The job's name if a retry may retract the failure, and otherwise empty.
    std::string job_name;
    /// Leaves out the status, for a service that takes only short commands.
    bool brief = false;
};

/// What to write before and after a command.
struct WrapperCode {
    std::string before;
    std::string after;
};

/// Returns the code to put around a simple command. `piped` means that the command already has a
/// subshell. That subshell now outlives the program, so it must survive the `trapped` signals. With
/// `retracts`, the code starts with `retraction_code`.
WrapperCode wrap_command(const CrashReport& report, bool piped, bool is_exec, bool retracts,
                         const std::string& trapped);

/// Returns a command that retracts the report of an earlier failure, if any. It preserves `$?`.
std::string retraction_code(const CrashReport& report);

/// Returns a command that records the background job that was just started. `depth` keeps the jobs
/// of a subshell apart from those of its parent.
std::string track_job_code(const CrashReport& report, std::size_t depth);

/// Returns the code to put around `wait`, so that it reports the failures of the recorded jobs.
WrapperCode wrap_wait(CrashReport report, std::size_t depth);

} // namespace ztune::status_reports
