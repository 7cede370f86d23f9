#include "patch/status/expected_exits.hpp"

#include "patch/shell/node_path.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using status_reports::CrashReport;

// A shell gives 128 plus the number of the signal that ended a program.
constexpr int exit_timeout = 124;
constexpr int exit_not_found = 127;
constexpr int exit_sigint = 130;
constexpr int exit_sigkill = 137;
constexpr int exit_sigpipe = 141;
constexpr int exit_sigterm = 143;

/// Commands that may end before their input does.
constexpr std::string_view early_exit_readers =
    R"(\bhead\b|\bgrep\b[^|]* (?:-\w*[qm]|--max-count|--quiet)|\bsed\b.*[\d/ {;][qQ]\b|\bawk\b.*\bexit\b)";

bool uses_sigkill(std::span<const shell::Field> options) {
    for (std::size_t i = 0; i < options.size(); ++i) {
        const std::string& word = options[i].text;
        const bool is_value = i > 0 && one_of(options[i - 1].text, {"-s", "--signal"});
        if (word.ends_with("KILL") || one_of(word, {"-9", "-s9", "--signal=9"}) ||
            (is_value && word == "9")) {
            return true;
        }
    }
    return false;
}

/// `is_outer` says that the command starts a shell around the program.
void allow_timeouts(const Invocation& command, bool is_outer, CrashReport& report) {
    for (const shell::Prefix& stage : command.layout.prefixes) {
        if (stage.name != "timeout") {
            continue;
        }
        const auto options =
            std::span(command.fields).subspan(stage.begin, stage.end - stage.begin);
        report.ignored_codes.insert(exit_timeout);
        if (is_outer ||
            std::ranges::find(options, "--preserve-status", &shell::Field::text) != options.end()) {
            report.ignored_codes.insert({exit_sigint, exit_sigterm});
        }
        if (uses_sigkill(options)) {
            report.ignored_codes.insert(exit_sigkill);
        }
    }
}

void allow_signals(const shell::Trace& trace, const WatchedProgram& program, CrashReport& report) {
    for (const Invocation& one : trace.invocations) {
        // `pkill` and `killall` can also reach a program that runs in the foreground.
        const bool by_name = one.fields[one.layout.program].text != "kill";
        if (sends_signal(one) && (program.is_killed || by_name)) {
            report.ignored_codes.insert({exit_sigint, exit_sigterm});
            if (program.is_killed && uses_sigkill(one.fields)) {
                report.ignored_codes.insert(exit_sigkill);
            }
        }
    }
}

void allow_closed_pipes(const Invocation& command, CrashReport& report) {
    const shell::NodePath& path = command.path;
    for (std::size_t level = 1; level < path.size(); ++level) {
        const shell::Node& node = *path[level].node;
        std::string_view readers;
        if (shell::is_piped(path, level)) {
            const shell::Node& pipeline = *path[level - 1].node;
            readers = pipeline.source_text().substr(node.range.end - pipeline.range.begin);
        } else if (path[level].via == shell::PathStep::Via::substitution) {
            readers = path[level - 1].node->source_text();
        } else if (level + 1 == path.size() && contains(node.source_text(), ">(")) {
            readers = node.source_text().substr(node.source_text().find(">("));
        }
        if (readers.empty()) {
            continue;
        }
        report.ignored_codes.insert(exit_sigpipe);
        static Regex impatient{std::string(early_exit_readers)};
        report.pipe_may_close =
            report.pipe_may_close || (command.layout.kind == shell::ProgramKind::trainer &&
                                      impatient.search(valid_utf8(readers)));
    }
}

} // namespace

void allow_expected_exits(const shell::Trace& trace, const WatchedProgram& program,
                          CrashReport& report) {
    const Invocation& command = *program.invocation;
    if (program.is_secondary) {
        report.ignored_codes.insert(exit_not_found);
    }
    allow_timeouts(command, false, report);
    for (const shell::PathStep& frame : command.path) {
        if (frame.started_by) {
            allow_timeouts(trace.invocations[*frame.started_by], true, report);
        }
    }
    allow_signals(trace, program, report);
    allow_closed_pipes(command, report);
}

} // namespace ztune
