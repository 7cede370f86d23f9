#include "patch/status/status_reports.hpp"

#include "core/crash_report.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

namespace ztune::status_reports {
namespace {

/// Returns code that prints a line to the log. The code does not contain the line's prefix
/// literally, so a script that prints its own text does not report a failure by accident.
std::string print_code(const CrashReport& report, std::string_view event, std::string_view more) {
    return fmt::format(R"(printf "\n~%s~ %s {}\n" ztune {}{})", event, report.label, more);
}

/// Returns code that creates or removes the empty folder which marks a failure that may be
/// retracted. Unlike a variable, a folder can be set from a subshell. There are two locations
/// because a container may be able to write to only one of them.
std::string marker_dir_code(std::string_view command, const CrashReport& report) {
    return fmt::format("{0} /tmp/ztune-{1}-{2} || {0} /dev/shm/ztune-{1}-{2}", command,
                       report.job_name, report.label);
}

/// Returns code that reports the status in `zt_s` if it counts as a crash. The code never fails.
std::string report_status_code(const CrashReport& report) {
    Strings tests;
    if (report.label_may_be_empty) {
        tests.push_back(fmt::format("[ -z {} ]", report.label));
    }
    for (const int status : report.ignored_codes) {
        tests.push_back(fmt::format("[ $zt_s = {} ]", status));
    }
    if (report.pipe_may_close) {
        tests.emplace_back(
            R"({ { [ $zt_s = 1 ] || [ $zt_s = 120 ]; } && ! (trap "" PIPE; echo) 2>/dev/null; })");
    }
    std::string action;
    if (!report.job_name.empty()) {
        action = fmt::format("{{ {} || :; }} 2>/dev/null; ", marker_dir_code("mkdir -p", report));
    }
    if (report.brief) {
        action += print_code(report, crash_report::failed, "");
    } else {
        action += fmt::format(
            "zt_n=$zt_s zt_w=; until [ $zt_n = 0 ]; do set -- {}; shift $((zt_n % 10)); "
            R"(zt_w=" $1$zt_w" zt_n=$((zt_n / 10)); done; {})",
            crash_report::digits,
            print_code(report,
                       fmt::format("{} {}%s", crash_report::failed, crash_report::with_status),
                       R"( "$zt_w")"));
    }
    tests.push_back(fmt::format("{{ {} >&{} || :; }}", action, report.descriptor));
    return join(tests, " || ");
}

} // namespace

WrapperCode wrap_command(const CrashReport& report, bool piped, bool is_exec, bool retracts,
                         const std::string& trapped) {
    const std::string capture = fmt::format("zt_s=$?; {}", spare_separator);
    const std::string handler = fmt::format(
        "{}{}; exit $zt_s", report.brief ? capture : "{ " + capture + "set +x; } 2>/dev/null; ",
        report_status_code(report));
    const std::string first = retracts ? retraction_code(report) + "; " : "";
    if (!piped && !is_exec) {
        // The subshell keeps the script's variables and options as they are.
        return {" { " + first, fmt::format(" || ({}); }}", handler)};
    }
    // A subshell that is about to end needs no second subshell, and `exit` triggers no ERR trap.
    const std::string traps =
        trapped.empty() ? ""
                        : fmt::format("{{ {}trap : {}; }} 2>/dev/null; ", spare_separator, trapped);
    return {fmt::format(" {} {}{}{}", piped ? "(" : "{", traps, first, is_exec ? "( " : ""),
            fmt::format("{} || {{ {}; }}{}", is_exec ? " )" : "", handler,
                        piped ? " )" : "; { exit; } 2>/dev/null; }")};
}

std::string retraction_code(const CrashReport& report) {
    return fmt::format("{{ (zt_s=$?; {}if {}; then {}; fi; exit $zt_s) && :; }} >&{} 2>/dev/null",
                       spare_separator, marker_dir_code("rmdir", report),
                       print_code(report, crash_report::retried, ""), report.descriptor);
}

std::string track_job_code(const CrashReport& report, std::size_t depth) {
    return fmt::format(
        R"({{ {2}zt_jobs{0}="${{zt_jobs{0}-}} $!"; eval "zt_job_$!="{1}; }} 2>/dev/null)", depth,
        report.label, spare_separator);
}

WrapperCode wrap_wait(CrashReport report, std::size_t depth) {
    report.label = R"("$zt_l")";
    report.label_may_be_empty = true;
    constexpr std::string_view text =
        // The function replaces the builtin for one call, and hides its commands from `set -x`.
        R"( {{ wait() {{ {{ zt_x=$- zt_s=0 zt_args=$#; set +x; }} 2>/dev/null; unset -f wait; )"
        // A job's label stays set until its status has been read.
        R"(zt_report() {{ eval "zt_l=\${{zt_job_$zt_p-}} zt_job_$zt_p="; )"
        R"([ $zt_s = 0 ] || ({0}); }}; )"
        // `wait -n` does not say which job has ended, so its status applies to all that are gone.
        R"(case ${{1-}} in -*|%*) wait "$@" || zt_s=$?; eval "set -- ${{zt_jobs{1}-}}"; )"
        // `wait -n` returns 127 if bash has dropped a killed job, but `wait PID` still works.
        R"([ $zt_s != 127 ] || {{ for zt_p in "$@"; do zt_s=0; kill -0 $zt_p 2>/dev/null || )"
        R"({{ wait $zt_p 2>/dev/null || zt_s=$?; zt_report; }}; done; zt_s=127; }}; )"
        R"([ $zt_s = 0 ] || for zt_p in "$@"; do kill -0 $zt_p 2>/dev/null || zt_report; done;; )"
        // A plain `wait` discards all statuses, so the recorded jobs are waited for one at a time.
        R"(*) [ $# != 0 ] || eval "set -- ${{zt_jobs{1}-}}"; for zt_p in "$@"; do )"
        R"(if [ $zt_args = 0 ] && eval "[ -z \"\$zt_job_$zt_p\" ]"; then continue; fi; )"
        R"(zt_s=0; wait "$zt_p" || zt_s=$?; )"
        // The job still runs if a trap has interrupted the wait.
        R"(if [ $zt_s -gt 128 ] && kill -0 "$zt_p" 2>/dev/null; then zt_args=1; break; fi; )"
        R"(case $zt_p in ""|*[!0-9]*) ;; *) zt_report;; esac; done; )"
        R"([ $zt_args != 0 ] || {{ zt_s=0; wait || zt_s=$?; }};; esac; )"
        R"({{ case $zt_x in *x*) set -x;; esac; return $zt_s; }} 2>/dev/null; }}; )";
    return {fmt::format(text, report_status_code(report), depth), "; }"};
}

} // namespace ztune::status_reports
