#include "study/scoring/check_objective.hpp"

#include "metrics/evaluate_run.hpp"
#include "metrics/objective.hpp"
#include "study/hooks/objective_hook.hpp"
#include "study/jobs/job_builder.hpp"

namespace ztune {
namespace {

/// Runs `objective.exec` on the log. The hook needs a path, so a log in memory goes to a temporary
/// file.
PatternResult run_hook_on_sample(const Spec& spec, const Trial& trial, const SampleLog& log) {
    const Json input = hook_run_info(trial, trial.run());
    bool timed_out = false;
    if (!log.file.empty()) {
        return run_objective_hook(spec, log.file, input, timed_out);
    }
    const fs::path file = fs::temp_directory_path() / (trial.run().job + ".txt");
    write_atomically(file, log.text, File::owner_only);
    PatternResult found = run_objective_hook(spec, file, input, timed_out);
    fs::remove(file);
    return found;
}

ParsedLog read_sample_log(const Spec& spec, const Trial& trial, const SampleLog& log,
                          ReadingUnits& units) {
    LogReader reader(spec, &units);
    reader.feed(log.text);
    if (!log.file.empty()) {
        read_in_chunks(log.file, [&](std::string_view bytes) { reader.feed(bytes); });
    }
    ParsedLog parsed = reader.finish();
    parsed.stream = log.stream;
    if (spec.objective.exec) {
        parsed.objective = run_hook_on_sample(spec, trial, log);
    }
    return parsed;
}

std::string append_unit(double value, const std::string& unit) {
    return fmt::format("{}{}{}", value, unit.empty() ? "" : " ", unit);
}

std::string describe_reading_count(const PatternResult& found) {
    if (found.count <= 1) {
        return "";
    }
    return fmt::format(
        ", from {} readings{}", found.kept,
        found.kept < found.count ? fmt::format(" after {} skipped", found.count - found.kept) : "");
}

void check_sample_metrics(const Spec& spec, const RunResult& scored, const ParsedLog& first,
                          bool job_succeeded, const ReadingUnits& units, PreflightResult& result) {
    bool all_read = true;
    for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
        const Metric& metric = spec.metrics[i];
        if (const auto value = scored.metrics.at(metric.name)) {
            result.passed.push_back(fmt::format("the metric {} reads {}", metric.name,
                                                append_unit(*value, metric_unit(metric, units))));
            continue;
        }
        all_read = false;
        const bool bounded = metric.min || metric.max;
        const std::string& problem = first.metrics[i].problem;
        (job_succeeded && bounded ? result.errors : result.warnings)
            .push_back(fmt::format("the metric {} has no value{}: {}", metric.name,
                                   bounded ? ", so no trial could be the best" : "",
                                   problem.empty() ? "it is not finite" : problem));
    }
    if (const std::string bound = spec.ranking().violated_bound(scored.metrics);
        all_read && !bound.empty()) {
        result.warnings.push_back("a trial with this log could not be the best: " + bound);
    }
}

} // namespace

void check_objective(const Spec& spec, const Trial& trial, const std::vector<SampleLog>& logs,
                     bool job_succeeded, PreflightResult& result) {
    std::vector<ParsedLog> parsed;
    ReadingUnits units;
    parsed.reserve(logs.size());
    for (const SampleLog& log : logs) {
        parsed.push_back(read_sample_log(spec, trial, log, units));
    }
    // Only the log is available, so the job is assumed to have succeeded after one second.
    JobOutcome job;
    job.run_time = std::chrono::seconds(1);
    const RunResult scored = evaluate_run(spec, trial.point, job, parsed);
    const ParsedLog& first = *std::ranges::find(parsed, scored.stream, &ParsedLog::stream);
    for (const Caveat& caveat : scored.caveats) {
        const bool may_come_later = caveat.kind == Caveat::Kind::few_readings && !job_succeeded;
        if (caveat.kind != Caveat::Kind::missing_metric && !may_come_later) {
            result.warnings.push_back(caveat.message);
        }
    }
    if (scored.failure) {
        const std::string text = fmt::format("in {}: {}", first.stream, scored.failure->message);
        if (job_succeeded && scored.failure->reason == FailureReason::no_match) {
            result.errors.push_back(text + "\n  If only a patched job prints it, give such a job's "
                                           "log with --log.");
        } else {
            result.warnings.push_back(job_succeeded
                                          ? text
                                          : text + "; but that job has not succeeded, so it may "
                                                   "not have printed the value yet");
        }
    } else if (!spec.objective.duration) {
        const std::string unit = objective_unit(spec, units);
        result.passed.push_back(fmt::format(
            "the objective reads {} in {}{}{}", scored.value.value_or(0), first.stream,
            describe_reading_count(first.objective), unit.empty() ? "" : "; its unit is " + unit));
    }
    check_sample_metrics(spec, scored, first, job_succeeded, units, result);
}

} // namespace ztune
