#include "metrics/evaluate_run.hpp"

#include "metrics/objective.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using CaveatKind = Caveat::Kind;

/// Adds details from the logs to the failure of a program that exited with an error.
Failure add_log_details(Failure failure, const std::vector<ParsedLog>& logs, bool quote_last_line) {
    if (failure.reason != FailureReason::exit_code) {
        return failure;
    }
    if (std::ranges::any_of(logs, &ParsedLog::out_of_memory)) {
        return {FailureReason::oom, failure.message + ", out of GPU memory"};
    }
    // If the job has several pods, the message names the one that failed.
    const auto failed_log = std::ranges::find_if(logs, [&](const ParsedLog& log) {
        return log.stream.empty() || contains(failure.message, " " + log.stream + " ");
    });
    if (quote_last_line && failed_log != logs.end() && !failed_log->last_line.empty()) {
        failure.message += fmt::format("; its last line is '{}'", failed_log->last_line);
    }
    return failure;
}

/// Returns whether the program continued after a crash message, as it does after a caught error.
bool recovered_after(const Spec& spec, const CrashMessage& crash, bool log_has_readings) {
    if (log_has_readings) {
        LogReader reader(spec);
        reader.feed(crash.rest);
        return reader.finish().objective.count > 0;
    }
    // After a real crash, the script and the program's exit handlers print only a few lines.
    constexpr std::ptrdiff_t max_closing_lines = 50;
    static Regex recovery(R"((?i)\b(?:retr[yi]|recover|reduc|halv|smaller|fall\w* ?back))");
    return !crash.fatal && (std::ranges::count(crash.rest, '\n') > max_closing_lines ||
                            recovery.search(crash.rest));
}

/// Finds a crash of the training program that its script hid by exiting with 0. Crash messages in
/// the log are only used if the program's exit status is unknown.
std::optional<Failure> find_hidden_crash(const Spec& spec, const JobOutcome& job,
                                         const std::vector<ParsedLog>& logs) {
    const auto failure = [](const ParsedLog& log, const std::string& what) {
        return Failure{FailureReason::exit_code,
                       fmt::format("{}{}, although the job's script succeeded{}", what,
                                   log.stream.empty() ? "" : " in " + log.stream,
                                   log.crash.inferred ? fmt::format("; the log says '{}'",
                                                                    log.crash.inferred->line)
                                                      : "")};
    };
    for (const ParsedLog& log : logs) {
        if (!log.crash.reported.empty()) {
            return failure(log, log.crash.reported);
        }
    }
    for (const ParsedLog& log : logs) {
        if (log.crash.inferred && !job.exit_status_known &&
            !recovered_after(spec, *log.crash.inferred, log.objective.count > 0)) {
            return failure(log, "the program crashed");
        }
    }
    return std::nullopt;
}

LogGap find_log_gap(const JobOutcome& job, const std::string& stream) {
    const auto found = job.gaps.find(stream);
    return found != job.gaps.end() ? found->second : LogGap{};
}

/// Returns the reason, if any, why the run fails although its job succeeded.
std::optional<Failure> failure_despite_success(const Spec& spec, const JobOutcome& job,
                                               const std::vector<ParsedLog>& logs,
                                               const LogStream& source, bool has_value) {
    const bool others_matter = !has_value || !source.first_rank || spec.logs == LogChoice::last;
    if (job.logs_missing && others_matter) {
        return Failure{FailureReason::lost, "the job succeeded, but its pods or files were deleted "
                                            "before they were read: log lost"};
    }
    const bool lacks_last =
        !logs.empty() && logs[0].ends_in_gap &&
        spec.objective.pattern.value_or(MetricPattern{}).aggregation == Aggregation::last;
    if (find_log_gap(job, source.name).kind == GapKind::middle && (!has_value || lacks_last)) {
        return Failure{FailureReason::lost,
                       "the job succeeded, but its value is in a part of the log that was lost"};
    }
    for (const LogStream& stream : job.streams) {
        if (stream.crash && !stream.superseded && (!has_value || stream.name == source.name)) {
            return stream.crash;
        }
    }
    return std::nullopt;
}

/// Adds the caveats that apply when the job ran to its end, and was not ended by `stop_after`.
void add_job_caveats(const Spec& spec, const JobOutcome& job, const LogStream& source,
                     std::int64_t kept, Caveats& caveats) {
    if (source.unfinished) {
        caveats.push_back({CaveatKind::log_incomplete,
                           source.name + " was still running when the job ended, so its log may "
                                         "lack its last readings"});
    }
    if (!job.sidecars.empty()) {
        caveats.push_back(
            {CaveatKind::sidecar,
             fmt::format("the program ended, but the sidecar {} did not, so ztune ended the job",
                         join(job.sidecars, " and "))});
    }
    for (const LogStream& stream : job.streams) {
        if (stream.crash) {
            caveats.push_back({CaveatKind::worker_crashed,
                               "the job succeeded, although " + stream.crash->message});
        }
    }
    if (const auto wanted = spec.objective.stop_after(); kept < wanted) {
        caveats.push_back(
            {CaveatKind::few_readings,
             fmt::format("the job ended after {} readings, fewer than the {} of stop_after", kept,
                         wanted)});
    }
}

void add_retry_caveat(const ParsedLog& log, Caveats& caveats) {
    if (log.crash.retried) {
        caveats.push_back({CaveatKind::restarted,
                           "the script ran its program again after a failure, so the log "
                           "holds more than one attempt"});
    }
}

void add_missing_metrics(const Spec& spec, RunResult& result) {
    for (const auto& [name, value] : result.metrics) {
        if (!value) {
            result.caveats.push_back(
                {CaveatKind::missing_metric,
                 fmt::format("the log has no usable reading for {}{}", name,
                             spec.objective.stop_after() > 0
                                 ? "; with stop_after, a metric must be printed before the job "
                                   "is ended"
                                 : "")});
        }
    }
}

/// Describes the missing parts of the logs. A gap at the start of a log is only suspected, so it is
/// only reported if it could affect the result.
Caveats log_caveats(const Spec& spec, const JobOutcome& job, const RunResult& result,
                    bool gap_matters) {
    const bool start_matters =
        !result.value || spec.objective.exec ||
        (spec.objective.pattern && spec.objective.pattern->needs_whole_log()) ||
        std::ranges::any_of(spec.metrics, &MetricPattern::needs_whole_log, &Metric::pattern);
    Caveats caveats;
    for (const auto& [stream, gap] : job.gaps) {
        const std::string log = stream.empty() ? "the log" : "the log of " + stream;
        if (gap.kind == GapKind::middle) {
            caveats.push_back({gap_matters ? CaveatKind::log_gap : CaveatKind::log_incomplete,
                               "part of " + log +
                                   " is gone for good, as it was rotated while it was not being "
                                   "read, so readings may be missing"});
        } else if (gap.kind == GapKind::start && start_matters && stream == result.stream) {
            caveats.push_back(
                {CaveatKind::log_incomplete, log + " was not read from its start, which is "
                                                   "gone for good if it was rotated "
                                                   "meanwhile"});
        }
    }
    return caveats;
}

} // namespace

void RunResult::store_in(Run& run) const {
    run.state = value ? RunState::complete : RunState::failed;
    run.value = value;
    run.failure = failure;
    run.metrics = metrics;
    run.caveats = caveats;
    run.prune_reason.clear();
    run.node = node.empty() && stream == run.stream ? run.node : node;
    run.stream = stream;
}

RunResult evaluate_run(const Spec& spec, const Point& point, const JobOutcome& job,
                       std::vector<ParsedLog> logs) {
    order_logs(spec, logs);
    const ParsedLog first = logs.empty() ? ParsedLog{} : logs[0];
    const auto found = std::ranges::find(job.streams, first.stream, &LogStream::name);
    LogStream source = found != job.streams.end() ? *found : LogStream{};
    source.name = first.stream;

    ObjectiveResult objective = evaluate_objective(spec, point, logs, job.run_time);
    RunResult result{objective.value,   objective.failure,
                     objective.metrics, std::move(objective.caveats),
                     source.name,       source.node};
    // Once a job has printed `stop_after` readings, how it ends does not affect the result.
    const bool ran_to_end = !first.objective.has_enough;
    const bool cut_short = ran_to_end && job.cut_short.value_or(false);
    if (ran_to_end) {
        const auto crash = job.failure ? std::nullopt : find_hidden_crash(spec, job, logs);
        const auto failure = job.failure ? job.failure
                                         : failure_despite_success(spec, job, logs, source,
                                                                   objective.value.has_value());
        if (crash) {
            result.failure = add_log_details(*crash, logs, false);
        } else if (failure) {
            result.failure = add_log_details(*failure, logs, true);
        } else if (cut_short && spec.objective.duration) {
            result.failure = {FailureReason::no_match,
                              "no reading: its whole run time is not known"};
        }
    }
    if (result.failure) {
        result.value.reset();
        result.caveats.clear();
    } else {
        add_missing_metrics(spec, result);
        if (ran_to_end) {
            add_job_caveats(spec, job, source, first.objective.kept, result.caveats);
        }
        add_retry_caveat(first, result.caveats);
        std::ranges::copy(job.caveats, std::back_inserter(result.caveats));
    }

    const bool hook_reads_gap =
        spec.objective.exec && find_log_gap(job, source.name).kind == GapKind::middle;
    Caveats missing = log_caveats(spec, job, result, objective.gap_matters || hook_reads_gap);
    if (cut_short) {
        missing.push_back({CaveatKind::cut_short,
                           "an earlier stop_after cut its job short, so its log "
                           "holds only a part of a run"});
    }
    for (Caveat& caveat : missing) {
        if (result.failure) {
            result.failure->message += "; " + caveat.message;
        } else {
            result.caveats.push_back(std::move(caveat));
        }
    }
    return result;
}

} // namespace ztune
