#include "patch/exit_status.hpp"

#include "patch/status/script_inlining.hpp"
#include "patch/status/status_edits.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;

/// Whether ztune will learn the exit status of a process's programs.
enum class StatusCoverage : std::uint8_t { no_programs, known, unknown };

/// Only shells and trainers count. Any other program may be a script that hides a crash.
bool has_reliable_status(const WatchedProgram& program) {
    const Invocation& invocation = *program.invocation;
    return invocation.starts_shell || (invocation.layout.kind == shell::ProgramKind::trainer &&
                                       invocation.layout.runs == shell::Runs::program);
}

/// Linux limits one argument to 128 KiB.
constexpr std::size_t max_argument_bytes = std::size_t{120} << 10U;

bool fits_into_argument(const ProcessSpec& process) {
    return join(process.command, " ").size() + join(process.args, " ").size() <= max_argument_bytes;
}

/// Replaces a parameter's template, so that the commands that get a parameter can be found.
constexpr std::string_view parameter_mark = "ZTUNE_PARAMETER";

void mark_templates(std::string& text) {
    static Regex pattern(R"(\$\{\{\s*+(trial\.|study\.)?.*?\}\})");
    while (text == valid_utf8(text) && pattern.search(text)) {
        const Span found = pattern.group(0).value_or(Span{0, text.size()});
        text.replace(found.begin, found.end - found.begin, pattern.group(1) ? "0" : parameter_mark);
    }
}

/// Returns the ids of the commands in the process `label` that contain a parameter's template.
Strings templated_commands(const JobFormat& format, const Json& base, const std::string& label) {
    try {
        std::vector<ProcessSpec> processes = format.processes(base);
        const auto process = std::ranges::find(processes, label, &ProcessSpec::label);
        if (process == processes.end()) {
            return {};
        }
        std::ranges::for_each(process->command, mark_templates);
        std::ranges::for_each(process->args, mark_templates);
        for (ProcessSpec::EnvVar& variable : process->env) {
            if (variable.text) {
                mark_templates(*variable.text);
            }
        }
        Strings ids;
        const shell::Trace trace = shell::trace_process(*process);
        for (const Invocation& one : trace.invocations) {
            if (!one.starts_shell && std::ranges::any_of(one.fields, [](const shell::Field& field) {
                    return contains(field.text, parameter_mark);
                })) {
                ids.push_back(one.id);
            }
        }
        return ids;
    } catch (const Error&) {
        return {};
    }
}

/// The inputs for editing one process.
struct ProcessSettings {
    const CaptureSettings* job = nullptr;
    Strings templated;
    bool brief = false;
};

class StatusCapture {
public:
    StatusCapture(ProcessSpec process, const ProcessSettings& settings)
        : process_(std::move(process)), trace_(shell::trace_process(process_)),
          watched_(
              find_watched_programs(trace_, process_, *settings.job->patch, settings.templated)),
          edits_(plan_status_edits(trace_, watched_, settings.job->job_name, settings.brief)) {}

    [[nodiscard]] StatusCoverage coverage() const {
        if (watched_.empty()) {
            const bool sources_a_file =
                std::ranges::any_of(trace_.invocations, [](const auto& one) {
                    return one.layout.runs == shell::Runs::script_file;
                });
            return trace_.invocations.empty() || sources_a_file ? StatusCoverage::unknown
                                                                : StatusCoverage::no_programs;
        }
        return edits_.complete && std::ranges::all_of(watched_, has_reliable_status)
                   ? StatusCoverage::known
                   : StatusCoverage::unknown;
    }

    /// Throws `Error` if the edits cannot be made, or if the edited script cannot be parsed.
    [[nodiscard]] ProcessSpec edited() const {
        ProcessSpec process = process_;
        if (!edits_.edited_paths.empty()) {
            edits_.editor.apply(process);
            std::ignore = shell::trace_process(process);
        }
        return process;
    }

    bool inline_files(InlinedScripts& scripts, const Strings* only) const {
        return inline_script_files(scripts, trace_, watched_, only);
    }

    /// Inlines sourced files, but only if the job runs no program outside them.
    [[nodiscard]] std::optional<ProcessSpec> with_sourced_files(const std::string& workdir) const {
        const bool only_shells = std::ranges::all_of(
            watched_, [](const WatchedProgram& one) { return one.invocation->starts_shell; });
        return only_shells ? inline_sourced_files(process_, trace_, workdir) : std::nullopt;
    }

    [[nodiscard]] bool watches_inside(const Strings& files) const {
        return std::ranges::any_of(watched_, [&](const WatchedProgram& one) {
            return is_inside(one.invocation->path, files);
        });
    }

    [[nodiscard]] bool edits_inside(const Strings& files) const {
        return std::ranges::any_of(edits_.edited_paths, [&](const shell::NodePath& path) {
            return is_inside(path, files);
        });
    }

private:
    /// Whether the path leads into a shell that runs the text of one of these files.
    [[nodiscard]] bool is_inside(const shell::NodePath& path, const Strings& files) const {
        return std::ranges::any_of(path, [&](const shell::PathStep& step) {
            return step.started_by &&
                   has(files, inlined_file_name(trace_.invocations[*step.started_by]));
        });
    }

    ProcessSpec process_;
    shell::Trace trace_;
    std::vector<WatchedProgram> watched_;
    StatusEdits edits_;
};

/// Inlines script files, and the script files that they run, down to `depth` levels.
InlinedScripts inline_to_depth(const ProcessSpec& process, const ProcessSettings& settings,
                               const std::string& workdir, int depth, const Strings* only) {
    InlinedScripts scripts{process, {}, {workdir}, false};
    while (depth-- > 0 && StatusCapture(scripts.process, settings).inline_files(scripts, only)) {
    }
    return scripts;
}

/// Makes `process` run edited copies of the script files that hide a crash. If that cannot be done,
/// throws `Error` and changes nothing.
void capture_in_files(const ProcessSpec& original, const ProcessSettings& settings,
                      const std::string& workdir, int depth, ProcessSpec& process,
                      StatusCoverage& coverage) {
    const InlinedScripts all = inline_to_depth(original, settings, workdir, depth, nullptr);
    if (all.names.empty()) {
        return;
    }
    const StatusCapture inlined(all.process, settings);
    Strings hiding = all.names;
    std::erase_if(hiding, [&](const std::string& name) { return !inlined.edits_inside({name}); });
    if (!hiding.empty()) {
        const InlinedScripts some = inline_to_depth(original, settings, workdir, depth, &hiding);
        ProcessSpec edited = StatusCapture(some.process, settings).edited();
        if (!fits_into_argument(edited)) {
            fail("the copies of the job's scripts do not fit into its command");
        }
        process = std::move(edited);
    }
    if (!all.may_change && inlined.watches_inside(all.names)) {
        coverage = inlined.coverage();
    }
}

/// Leaves the process unchanged if its script cannot be parsed or edited.
StatusCoverage capture_in_process(ProcessSpec& process, const ProcessSettings& settings,
                                  const std::string& workdir) {
    const ProcessSpec original = process;
    StatusCoverage coverage = StatusCoverage::unknown;
    try {
        const StatusCapture plain(original, settings);
        process = plain.edited();
        coverage = plain.coverage();
        if (const auto sourced =
                workdir.empty() ? std::nullopt : plain.with_sourced_files(workdir)) {
            ProcessSpec edited = StatusCapture(*sourced, settings).edited();
            if (edited != *sourced && fits_into_argument(edited)) {
                process = std::move(edited);
            }
            return coverage;
        }
    } catch (const Error&) {
        return coverage;
    }
    constexpr int max_depth = 3;
    for (int depth = workdir.empty() ? 0 : max_depth; depth > 0; --depth) {
        try {
            capture_in_files(original, settings, workdir, depth, process, coverage);
            break;
        } catch (const Error&) {
            continue; // Try again without the innermost files.
        }
    }
    return coverage;
}

} // namespace

bool capture_exit_status(const JobFormat& format, const CaptureSettings& settings, Json& job) {
    const std::vector<ProcessSpec> original = format.processes(job);
    // SageMaker accepts only short commands, so a second attempt adds less code.
    for (const bool brief : {false, true}) {
        std::vector<ProcessSpec> processes = original;
        std::vector<StatusCoverage> coverages;
        for (ProcessSpec& process : processes) {
            if (process.is_main) {
                const ProcessSettings process_settings{
                    &settings,
                    settings.base_job != nullptr
                        ? templated_commands(format, *settings.base_job, process.label)
                        : Strings(),
                    brief};
                // Only a local job has a folder whose files ztune can read.
                coverages.push_back(
                    capture_in_process(process, process_settings, job["workdir"].text()));
            }
        }
        const bool known =
            has(coverages, StatusCoverage::known) && !has(coverages, StatusCoverage::unknown);
        if (processes == original) {
            return known;
        }
        try {
            Json edited = job;
            format.set_processes(processes, edited);
            if (settings.check) {
                settings.check(edited);
            }
            job = std::move(edited);
            return known;
        } catch (const Error&) {
            continue;
        }
    }
    return false;
}

} // namespace ztune
