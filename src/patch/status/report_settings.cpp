#include "patch/status/report_settings.hpp"

#include "patch/shell/node_path.hpp"
#include "util/regex.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using status_reports::CrashReport;

// For a program that a signal has ended, the exit status is 128 plus the signal's number.
constexpr int exit_timeout = 124;
constexpr int exit_not_found = 127;
constexpr int exit_sigint = 130;
constexpr int exit_sigkill = 137;
constexpr int exit_sigpipe = 141;
constexpr int exit_sigterm = 143;

/// Commands that may exit before they have read all their input.
constexpr const char* early_exit_readers =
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
    for (const shell::Prefix& prefix : command.layout.prefixes) {
        if (prefix.name != "timeout") {
            continue;
        }
        const auto options = command.options_of(prefix);
        report.ignored_codes.insert(exit_timeout);
        if (is_outer || has(shell::texts_of(options), "--preserve-status")) {
            report.ignored_codes.insert({exit_sigint, exit_sigterm});
        }
        if (uses_sigkill(options)) {
            report.ignored_codes.insert(exit_sigkill);
        }
    }
}

void allow_signals(const shell::Trace& trace, const WatchedProgram& program, CrashReport& report) {
    for (const Invocation& command : trace.invocations) {
        // `pkill` and `killall` can also reach a program that runs in the foreground.
        const bool by_name = command.program().text != "kill";
        if (sends_signal(command) && (program.is_killed || by_name)) {
            report.ignored_codes.insert({exit_sigint, exit_sigterm});
            if (program.is_killed && uses_sigkill(command.fields)) {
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
        report.pipe_may_close =
            report.pipe_may_close || (command.layout.kind == shell::ProgramKind::trainer &&
                                      matches(early_exit_readers, readers));
    }
}

/// Wrappers that leave all descriptors open for the program that they run.
constexpr std::string_view transparent_wrappers =
    "exec command env time nohup timeout nice ionice taskset numactl stdbuf setsid";

/// Returns a descriptor that no script of the job uses.
std::optional<char> free_descriptor(const shell::Trace& trace) {
    for (const char digit : std::string_view("76589")) {
        const auto uses = [&](const shell::SourceText& source) {
            return contains(source.text, std::string{digit, '>'}) ||
                   contains(source.text, std::string{digit, '<'}) ||
                   contains(source.text, std::string{'&', digit});
        };
        if (std::ranges::none_of(trace.arena->sources, uses)) {
            return digit;
        }
    }
    return std::nullopt;
}

/// Whether the node at `level` redirects standard error. The redirections of the watched command
/// itself do not count, because the inserted code is outside them.
bool is_redirected(const shell::NodePath& path, std::size_t level) {
    const shell::Node& node = *path[level].node;
    if (level + 1 < path.size() || !node.redirects_stderr) {
        return node.redirects_stderr;
    }
    return shell::is_piped(path, level) && contains(path[level - 1].node->source_text(), "|&");
}

} // namespace

void allow_expected_exits(const shell::Trace& trace, const WatchedProgram& program,
                          CrashReport& report) {
    const Invocation& command = *program.invocation;
    if (program.is_secondary) {
        report.ignored_codes.insert(exit_not_found);
    }
    allow_timeouts(command, false, report);
    for (const shell::PathStep& step : command.path) {
        if (step.started_by) {
            allow_timeouts(trace.invocations[*step.started_by], true, report);
        }
    }
    allow_signals(trace, program, report);
    allow_closed_pipes(command, report);
}

LogDescriptor choose_log_descriptor(const shell::Trace& trace, const shell::NodePath& path) {
    const bool redirected_by_exec = trace.any_command("exec", [](const Invocation& exec) {
        return exec.fields.size() == 1 && !exec.path.empty() &&
               exec.path.back().node->redirects_stderr;
    });
    // Standard error is duplicated in the outermost shell whose descriptors the command inherits.
    std::size_t script = 0;
    bool launched = false;
    bool redirected_inside = redirected_by_exec;
    bool redirected_outside = false;
    for (std::size_t level = 0; level < path.size(); ++level) {
        if (const auto starter = path[level].started_by) {
            const auto& prefixes = trace.invocations[*starter].layout.prefixes;
            const bool closes_descriptors = std::ranges::any_of(prefixes, [](const auto& prefix) {
                return !in_word_list(prefix.name, transparent_wrappers);
            });
            if (closes_descriptors) {
                script = level;
                launched = launched || std::ranges::any_of(prefixes, &shell::Prefix::launcher);
                redirected_outside = redirected_outside || (level > 0 && redirected_inside);
                redirected_inside = redirected_by_exec;
            }
        }
        redirected_inside = redirected_inside || is_redirected(path, level);
    }
    if (!redirected_inside) {
        return {'2', nullptr, !redirected_outside};
    }
    // An MPI launcher passes descriptors with arbitrary numbers to its ranks, so none is safe.
    const auto number = launched ? std::nullopt : free_descriptor(trace);
    return number ? LogDescriptor{*number, path[script].node, !redirected_outside}
                  : LogDescriptor{'2', nullptr, false};
}

} // namespace ztune
