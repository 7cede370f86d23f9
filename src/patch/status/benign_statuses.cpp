#include "patch/status/benign_statuses.hpp"

#include "patch/shell/path.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using status_reports::Report;

// A shell gives 128 plus the number of the signal that ended a program.
constexpr int timed_out = 124;
constexpr int not_found = 127;
constexpr int by_sigint = 130;
constexpr int by_sigkill = 137;
constexpr int by_sigpipe = 141;
constexpr int by_sigterm = 143;

/// Commands that may end before their input does.
constexpr std::string_view impatient_readers =
    R"(\bhead\b|\bgrep\b[^|]* (?:-\w*[qm]|--max-count|--quiet)|\bsed\b.*[\d/ {;][qQ]\b|\bawk\b.*\bexit\b)";

bool asks_for_sigkill(std::span<const shell::Field> options) {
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
void allow_timeouts(const Invocation& command, bool is_outer, Report& report) {
    for (const shell::Stage& stage : command.layout.stages) {
        if (stage.name != "timeout") {
            continue;
        }
        const auto options =
            std::span(command.fields).subspan(stage.begin, stage.end - stage.begin);
        report.ignored.insert(timed_out);
        if (is_outer ||
            std::ranges::find(options, "--preserve-status", &shell::Field::text) != options.end()) {
            report.ignored.insert({by_sigint, by_sigterm});
        }
        if (asks_for_sigkill(options)) {
            report.ignored.insert(by_sigkill);
        }
    }
}

void allow_signals(const shell::Trace& trace, const WatchedProgram& program, Report& report) {
    for (const Invocation& one : trace.invocations) {
        // `pkill` and `killall` can also reach a program that runs in the foreground.
        const bool by_name = one.fields[one.layout.program].text != "kill";
        if (sends_signal(one) && (program.is_stopped || by_name)) {
            report.ignored.insert({by_sigint, by_sigterm});
            if (program.is_stopped && asks_for_sigkill(one.fields)) {
                report.ignored.insert(by_sigkill);
            }
        }
    }
}

void allow_closed_pipes(const Invocation& command, Report& report) {
    const shell::Path& path = command.path;
    for (std::size_t level = 1; level < path.size(); ++level) {
        const shell::Node& node = *path[level].node;
        std::string_view readers;
        if (shell::is_piped(path, level)) {
            const shell::Node& pipeline = *path[level - 1].node;
            readers = pipeline.written().substr(node.place.end - pipeline.place.begin);
        } else if (path[level].entry == shell::Frame::Entry::substitution) {
            readers = path[level - 1].node->written();
        } else if (level + 1 == path.size() && contains(node.written(), ">(")) {
            readers = node.written().substr(node.written().find(">("));
        }
        if (readers.empty()) {
            continue;
        }
        report.ignored.insert(by_sigpipe);
        static Regex impatient{std::string(impatient_readers)};
        report.reader_may_leave =
            report.reader_may_leave ||
            (command.layout.rank == shell::Rank::trainer && impatient.search(valid_utf8(readers)));
    }
}

} // namespace

void allow_deliberate_ends(const shell::Trace& trace, const WatchedProgram& program,
                           Report& report) {
    const Invocation& command = *program.invocation;
    if (program.is_secondary) {
        report.ignored.insert(not_found);
    }
    allow_timeouts(command, false, report);
    for (const shell::Frame& frame : command.path) {
        if (frame.starter) {
            allow_timeouts(trace.invocations[*frame.starter], true, report);
        }
    }
    allow_signals(trace, program, report);
    allow_closed_pipes(command, report);
}

} // namespace ztune
