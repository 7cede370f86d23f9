#include "cli/output.hpp"
#include "io/log.hpp"
#include "patch/secret_extractor.hpp"
#include "study/hooks/hook.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/scoring/check_objective.hpp"
#include "util/diff.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune {
namespace {

std::string indent_lines(const Strings& lines) {
    std::string text;
    for (const std::string& line : lines) {
        text += "  " + printable(line) + "\n";
    }
    return text;
}

std::string describe_job_changes(const StudyRecord& study, const Trial& trial,
                                 const Submission& submission) {
    const Strings lines =
        context_diff(to_yaml(mask_job(study.base.job)), to_yaml(mask_job(submission.job)));
    std::string text =
        fmt::format("Trial 0 ({}) {}\n{}", printable(trial.point.describe()),
                    lines.empty() ? "is the unchanged base job." : "differs from the base job:",
                    indent_lines(lines));
    for (const auto& [name, rendered] : submission.files) {
        text += fmt::format("Its file {}, compared with the template:\n{}", printable(name),
                            indent_lines(context_diff(mask_script(study.base.files[name].text()),
                                                      mask_script(rendered))));
    }
    return text + "\n";
}

std::string describe_isolation(const isolation::IsolationResult& isolated) {
    Strings lines;
    std::ranges::transform(isolated.changes, std::back_inserter(lines),
                           &isolation::Change::description);
    if (isolated.outputs.empty() && !isolated.shared_mounts.empty()) {
        lines.push_back(fmt::format(
            "no output path was found, so all trials share whatever the program writes below {}",
            join(isolated.shared_mounts, " or ")));
    }
    return lines.empty() ? ""
                         : fmt::format("Isolation in trial 0:\n{}To keep a "
                                       "setting as the base job has it, list it under 'shared' in "
                                       "the spec.\n\n",
                                       indent_lines(lines));
}

void check_sample_logs(const Options& options, const Spec& spec, const Trial& trial,
                       PreflightResult& result) {
    if (spec.objective.duration) {
        result.passed.emplace_back("the objective is each job's run time");
    }
    if (!options.log.empty()) {
        check_objective(spec, trial, {{options.log, options.log, ""}}, true, result);
        return;
    }
    if (spec.objective.duration && spec.metrics.empty()) {
        return;
    }
    SourceJob source_job = spec.platform->read_source_job();
    std::vector<SampleLog> logs;
    logs.reserve(source_job.logs.size());
    for (SourceJob::Log& log : source_job.logs) {
        logs.push_back({"the log of " + log.stream, {}, std::move(log.text)});
    }
    if (logs.empty()) {
        result.warnings.push_back(
            fmt::format("the objective was not tried on a log, as {}; give one with --log",
                        source_job.no_logs_reason));
    } else {
        check_objective(spec, trial, logs, source_job.succeeded, result);
    }
}

/// Prints the result, and returns the number of errors.
std::size_t print_preflight(const PreflightResult& result) {
    for (const std::string& line : result.passed) {
        print_result("ok: " + printable(line) + "\n");
    }
    if (!result.rbac_manifests.empty()) {
        print_result("\nThe minimum permissions that ztune needs:\n" + result.rbac_manifests);
    }
    std::ranges::for_each(result.warnings, log_warning);
    std::ranges::for_each(result.errors, log_error);
    return result.errors.size();
}

} // namespace

int check_command(const Options& options) {
    const SpecSource source = read_spec_file(options.spec);
    const Spec spec = parse_spec(source);
    check_study_name(spec.name);
    check_hooks(spec);
    const fs::path database = fs::absolute(options.database);
    const StudyRecord study = plan_study(spec.name, source, spec, {}, database, {}, {});
    const JobBuilder builder(spec, study, database);
    builder.dry_run();
    const Trial trial{0, builder.first_point(), false, {builder.first_run(0)}};
    Submission submission = builder.build(trial.point, 0, trial.run());
    submission.job = builder.apply_patch_hook(trial, trial.run(), submission.job);
    const isolation::IsolationResult isolated = builder.isolate(submission, 0, trial.run());
    print_result(describe_job_changes(study, trial, submission) + describe_isolation(isolated));

    PreflightResult spec_result;
    spec_result.passed.push_back(fmt::format("the spec is valid: {} trial{}, {} at a time",
                                             spec.trials, spec.trials == 1 ? "" : "s",
                                             spec.parallel));
    check_sample_logs(options, spec, trial, spec_result);
    std::size_t errors = print_preflight(spec_result);
    errors += print_preflight(
        spec.platform->preflight(spec, study.base, study.id, {trial.run().job, "", 0}, submission));
    return errors == 0 ? exit_code::success : exit_code::bad_input;
}

} // namespace ztune
