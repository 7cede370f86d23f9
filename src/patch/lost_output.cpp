#include "patch/lost_output.hpp"

#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <span>

namespace ztune {
namespace {

using shell::Invocation;

/// These commands neither wait for an earlier program nor print its output.
constexpr std::string_view inert_commands = "echo printf date disown true : exit cd ls set export";

bool ignores_program(const Invocation& command) {
    return in_word_list(command.first_word(), inert_commands) || command.is_in_background();
}

/// Whether the command prints something that is known only when it runs, such as a time.
bool prints_dynamic_text(const Invocation& command) {
    return std::ranges::any_of(command.fields, [](const shell::Field& field) {
        return has(field.text, shell::unknown_text) && shell::unknown_expansion(field) != "$!";
    });
}

/// Whether both of the command's output streams go to files.
bool redirects_all_output(const Invocation& command) {
    const std::string after = valid_utf8(shell::text_after(command));
    const std::string file =
        R"( *+(?![&>(]|["']?/dev/(?!null)|["']?/proc/|["']?\$\{?\w+\}?["']?(?:\s|$))[^\s;&|]+)";
    return Regex(
               fmt::format(R"(\A *+(?:&>>?{0}|1?>>?{0} +2>(?:&1|>?{0})|2>>?{0} +1?>>?{0}))", file))
        .search(after);
}

/// Throws `Error` if the script ends without waiting for the program, or never prints its output.
void check_last_program(const shell::Trace& trace, const Invocation& command, bool reads_log) {
    const std::string program = excerpt(base_name(command.program().text));
    const auto later =
        std::span(trace.invocations)
            .subspan(static_cast<std::size_t>(&command - trace.invocations.data()) + 1);
    // A trap can wait for the program, or print its output.
    const bool has_trap = std::ranges::any_of(
        trace.invocations, [](const Invocation& one) { return one.first_word() == "trap"; });
    if (has_trap || !std::ranges::all_of(later, ignores_program)) {
        return;
    }
    const bool has_other_work = std::ranges::any_of(trace.invocations, [&](const Invocation& one) {
        return one.layout.kind == shell::ProgramKind::trainer && !one.starts_shell &&
               !one.is_in_background();
    });
    if (command.is_in_background() && !has_other_work) {
        fail("{} runs in the background and nothing waits for it, so a trial would end before it "
             "does; remove the '&', or end the script with 'wait'",
             program);
    }
    const bool has_background_job =
        std::ranges::any_of(trace.invocations, &Invocation::is_in_background);
    const bool is_only_program =
        std::ranges::none_of(trace.invocations, [&](const Invocation& one) {
            return one.id != command.id && !one.starts_shell &&
                   one.layout.kind != shell::ProgramKind::utility;
        });
    if (reads_log && is_only_program && !has_background_job && redirects_all_output(command) &&
        std::ranges::none_of(later, prints_dynamic_text)) {
        fail("all output of {} goes to a file, but ztune reads only what a job prints; remove the "
             "redirection, or write '2>&1 | tee FILE'",
             program);
    }
}

} // namespace

void check_for_lost_output(const std::vector<ProcessSpec>& processes, bool reads_log) {
    for (const ProcessSpec& process : processes) {
        shell::Trace trace;
        try {
            trace = process.is_main ? shell::trace_process(process) : shell::Trace();
        } catch (const Error&) {
            continue; // A script that cannot be parsed is not checked.
        }
        for (const Invocation& one : trace.invocations) {
            if (one.layout.kind == shell::ProgramKind::trainer && !one.starts_shell &&
                !one.in_substitution) {
                check_last_program(trace, one, reads_log);
            }
        }
    }
}

} // namespace ztune
