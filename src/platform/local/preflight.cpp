#include "io/process.hpp"
#include "patch/shell/trace.hpp"
#include "platform/local/format.hpp"
#include "platform/local/platform.hpp"

namespace ztune::local {
namespace {

bool is_literal(const std::string& word) {
    return !word.empty() && !word.starts_with('~') && !contains_any(word, "*?[") &&
           !has(word, shell::unknown_text);
}

/// Returns an error if the command's program is missing, or else an empty string. This suits only a
/// script's first command, because later ones may depend on what it does.
std::string missing_program_error(const shell::Invocation& command, const fs::path& folder,
                                  bool sets_path) {
    const std::string& first = command.first_word();
    if (command.layout.kind == shell::ProgramKind::utility || !is_literal(first)) {
        return "";
    }
    try {
        if (!sets_path || contains(first, "/")) {
            find_program(first, folder);
        }
    } catch (const Error& error) {
        return error.what();
    }
    const std::string& program = command.fields.at(command.layout.program).text;
    const bool runs_here =
        command.layout.prefixes.size() == 1 &&
        (command.layout.prefixes[0].python || command.layout.prefixes[0].name == "torchrun");
    if (std::error_code ignored; runs_here && program.ends_with(".py") && is_literal(program) &&
                                 !fs::exists(folder / program, ignored)) {
        return fmt::format("there is no {} in {}", program, folder.string());
    }
    return "";
}

} // namespace

PreflightResult LocalPlatform::preflight(const Spec& /*spec*/, const BaseJob& /*base*/,
                                         const std::string& /*study_id*/, const JobRef& /*job*/,
                                         const Submission& submission) const {
    const Json& job = submission.job;
    const ProcessSpec process = LocalFormat().processes(job).at(0);
    PreflightResult result;
    shell::Trace trace;
    try {
        trace = shell::trace_process(process);
    } catch (const Error& error) {
        result.warnings.push_back(
            fmt::format("ztune cannot analyse the command: {}", error.what()));
    }
    const bool sets_path = contains(job.dump(), "PATH");
    const std::string problem =
        trace.invocations.empty()
            ? ""
            : missing_program_error(trace.invocations[0], job["workdir"].text(), sets_path);
    // In a longer script, the command may be a function, a builtin or an optional step.
    if (!problem.empty()) {
        const bool is_certain = !process.is_script || trace.invocations.size() == 1;
        (is_certain ? result.errors : result.warnings)
            .push_back("the command cannot start: " + problem);
    }
    return result;
}

} // namespace ztune::local
