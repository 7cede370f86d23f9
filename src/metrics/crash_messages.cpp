#include "metrics/crash_messages.hpp"

#include "metrics/lines.hpp"
#include "util/regex.hpp"
#include "util/strings.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune {
namespace {

/// A line that is printed only when a process dies.
struct FatalLine {
    /// Text that every such line contains. The pattern is only compiled if a log contains it.
    std::string_view text;
    const char* pattern;
};

constexpr const char* shell_signal_pattern =
    R"((?:^|: line \d+: +\d+ )(?:Killed|Segmentation fault|Aborted|Bus error|)"
    R"(Illegal instruction|Floating point exception)(?: +\(core dumped\)| *$|  ))";

constexpr std::array fatal_lines{
    // Shells.
    FatalLine{"Killed", shell_signal_pattern},
    FatalLine{"Segmentation fault", shell_signal_pattern},
    FatalLine{"Aborted", shell_signal_pattern},
    FatalLine{"Bus error", shell_signal_pattern},
    FatalLine{"Illegal instruction", shell_signal_pattern},
    FatalLine{"Floating point exception", shell_signal_pattern},
    FatalLine{"Command terminated", R"(^Command terminated by signal (?!2$|13$|15$))"},
    FatalLine{"Command exited", R"(^Command exited with non-zero status)"},
    // Launchers.
    FatalLine{"ChildFailedError", R"(errors\.ChildFailedError:)"},
    FatalLine{"exits with return code", R"(\[ERROR\].* exits with return code = -?[1-9])"},
    FatalLine{"srun: error", R"(^srun: error: .*: tasks? [\d,-]+: (?:Exited with exit code|)"
                             R"(Killed|Out Of Memory|Segmentation fault|Aborted|Bus error))"},
    FatalLine{"Detected ", R"(error: Detected \d+ oom[-_]kill event)"},
    FatalLine{"noticed that process", R"(^\w+ noticed that process rank .* exited on)"},
    FatalLine{"detected that one or", R"(^\w+ detected that one or more processes exited with)"},
    FatalLine{"BAD TERMINATION", R"(BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES)"},
    FatalLine{"MPI_ABORT", R"(^MPI_ABORT was invoked on rank)"},
    FatalLine{"HYDRA_FULL_ERROR", R"(^Set the environment variable HYDRA_FULL_ERROR=1)"},
    // Languages.
    FatalLine{"terminate called", R"(terminate called after throwing an instance of)"},
    FatalLine{"libc++abi", R"(^libc\+\+abi.*: terminating)"},
    FatalLine{"Assertion `", R"(: Assertion `.*' failed\.$)"},
    FatalLine{"Fatal Python error", R"(^Fatal Python error: (?:Segmentation|Aborted|Bus|Illegal))"},
    FatalLine{"Execution halted", R"(^Execution halted$)"},
    FatalLine{"ERROR: LoadError", R"(^ERROR: LoadError: )"},
    FatalLine{"panicked at", R"(^thread 'main'.* panicked at)"},
    FatalLine{"[running]:", R"(^goroutine \d+ \[running\]:$)"},
    FatalLine{"Exception in thread \"main\"", R"(^Exception in thread "main" )"},
    FatalLine{"Node.js v", R"(^Node\.js v\d+\.\d+\.\d+$)"},
    FatalLine{"Program received signal", R"(^Program received signal SIG(?:SEGV|ABRT|FPE|BUS))"},
};

/// Matches bash's notice about a helper process that scripts commonly kill on purpose.
constexpr const char* killed_helper_pattern =
    R"(Killed  .*(?:nvidia-smi|dcgmi|tensorboard|serve|monitor|watch|sleep|tail |top |stat ))";

/// Python prints these before the traceback of an error that does not end the program.
constexpr const char* harmless_context =
    R"(Exception ignored|Exception in thread|Error in atexit|--- Logging error ---|)"
    R"(Exception in callback|exception was never retrieved|Exception occurred during processing)";

/// These exceptions end a program that was asked to stop, or whose output pipe was closed.
constexpr std::string_view harmless_errors = "KeyboardInterrupt BrokenPipeError SystemExit";

constexpr std::string_view traceback_start = "Traceback (most recent call last)";

std::string_view line_at(std::string_view text, std::size_t at) {
    return Span{line_start(text, at), line_end(text, at)}.slice(text);
}

/// A crash message, and the offset of the text after it.
struct CrashMatch {
    std::string_view line;
    std::size_t end = 0;
    bool fatal = false;
};

std::optional<CrashMatch> last_fatal_line(std::string_view text, const FatalLine& kind) {
    std::optional<CrashMatch> last;
    for (std::size_t at = text.find(kind.text); at != std::string_view::npos;
         at = text.find(kind.text, next_line(text, at))) {
        if (const std::string_view line = line_at(text, at);
            matches(kind.pattern, line) && !matches(killed_helper_pattern, line)) {
            last = {line, next_line(text, at), true};
        }
    }
    return last;
}

/// Parses the Python traceback that has `traceback_start` at `at`. Its lines may all start with
/// labels of one width, such as `[rank0]: `.
std::optional<CrashMatch> parse_traceback(std::string_view text, std::size_t at) {
    const std::size_t label_width = at - line_start(text, at);
    const std::string_view first_frame = line_at(text, next_line(text, at));
    for (at = next_line(text, at); at < text.size(); at = next_line(text, at)) {
        std::string_view line = line_at(text, at);
        if (label_width < line.size() && !line.starts_with("  ") &&
            first_frame.find("File") > label_width) {
            line.remove_prefix(label_width);
        }
        if (matches(R"(\A[A-Za-z_][\w.]*(?::|$))", line)) {
            return CrashMatch{line, next_line(text, at), false};
        }
    }
    return std::nullopt;
}

/// Returns whether a traceback is harmless, judging by its first frame. An uncaught exception
/// always passes through the main module. Inline code such as `python -c 'import x'` is only a
/// probe.
bool is_caught_or_probe(std::string_view first_frame) {
    return contains(first_frame, R"("<string>", line 1, in <module>)") ||
           (contains(first_frame, ", in ") && !contains(first_frame, "in <module>") &&
            !contains(first_frame, "in _run_module_as_main"));
}

std::optional<CrashMatch> last_traceback(std::string_view text) {
    std::optional<CrashMatch> last;
    bool harmless = false;
    for (std::size_t at = text.find(traceback_start); at != std::string_view::npos;) {
        const std::size_t start = line_start(text, at);
        const auto found = parse_traceback(text, at);
        if (!found) {
            break;
        }
        // The tracebacks of chained exceptions share the context of the first.
        const std::string_view before = text.substr(0, start);
        const std::size_t previous = before.find_last_not_of(" \n");
        const std::string_view context =
            previous == std::string_view::npos ? "" : line_at(before, previous);
        if (!contains(context, "above exception")) {
            harmless = matches(harmless_context, context);
        }
        if (!harmless && !is_caught_or_probe(line_at(text, next_line(text, at))) &&
            !in_word_list(found->line.substr(0, found->line.find(':')), harmless_errors)) {
            last = found;
        }
        at = text.find(traceback_start, found->end);
    }
    return last;
}

} // namespace

std::optional<CrashMessage> find_last_crash_message(std::string_view text) {
    text.remove_prefix(character_start(text, 0));
    std::optional<CrashMatch> last = last_traceback(text);
    for (const FatalLine& kind : fatal_lines) {
        const auto found = last_fatal_line(text, kind);
        last = found && (!last || found->end >= last->end) ? found : last;
    }
    if (!last) {
        return std::nullopt;
    }
    return CrashMessage{excerpt(trim(last->line)), std::string(text.substr(last->end)),
                        last->fatal};
}

} // namespace ztune
