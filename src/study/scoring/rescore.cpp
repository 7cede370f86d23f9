#include "study/scoring/rescore.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "io/log.hpp"
#include "metrics/evaluate_run.hpp"
#include "metrics/objective.hpp"
#include "platform/registry.hpp"
#include "spec/fingerprint.hpp"
#include "study/hooks/objective_hook.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/run/saved_logs.hpp"
#include "study/setup/setup.hpp"
#include "study/stop_criteria.hpp"
#include "study/study_pruner.hpp"

namespace ztune {
namespace {

/// The inputs that are shared by all the runs being rescored.
struct RescoreContext {
    const Spec* old_spec;
    const Spec* new_spec;
    const BaseJob* base;
    const SavedLogs* logs;
    ReadingUnits* units;
};

/// `objective.exec` exceeded its time limit.
class HookTimeout : public Error {
public:
    using Error::Error;
};

bool lacks_only_a_value(const Run& run) {
    return run.failed_by(FailureReason::no_match) || run.failed_by(FailureReason::not_finite);
}

/// Feeds a saved log to `reader`. `complete_lines_only` drops an unterminated last line, which a
/// kill may have cut short.
void feed_saved_log(const fs::path& path, bool complete_lines_only, LogReader& reader) {
    constexpr std::size_t max_pending = std::size_t{1} << 20U;
    std::string pending;
    read_in_chunks(path, [&](std::string_view bytes) {
        pending += bytes;
        const std::size_t lines = pending.find_last_of("\n\r") + 1;
        const std::size_t ready =
            !complete_lines_only || pending.size() - lines > max_pending ? pending.size() : lines;
        reader.feed(std::string_view(pending).substr(0, ready));
        pending.erase(0, ready);
    });
}

/// Fills in the parts of the outcome that formats before 5 did not record, using the spec that last
/// scored the run.
void backfill_outcome(const RescoreContext& context, const Trial& trial, Run& run) {
    JobOutcome& job = run.outcome;
    const Objective& before = context.old_spec->objective;
    if (!job.cut_short) {
        LogReader reader(*context.old_spec);
        if (before.stop_after() > 0 && !job.failure) {
            feed_saved_log(context.logs->path(trial.number, run, run.stream), false, reader);
        }
        job.cut_short = reader.has_enough();
    }
    if (job.run_time) {
        return;
    }
    if (before.duration && before.value.text() == "reading" && run.value) {
        job.run_time = std::chrono::round<Duration>(std::chrono::duration<double>(*run.value));
    } else if (run.started && run.finished && *run.finished >= *run.started) {
        job.run_time = *run.finished - *run.started;
    }
}

/// Gives `objective.exec` the logs in the order in which a regex would try them.
void apply_objective_hook(const RescoreContext& context, const Trial& trial, const Run& run,
                          std::vector<ParsedLog>& logs) {
    std::vector<ParsedLog> ordered = logs;
    order_logs(*context.new_spec, ordered);
    for (const ParsedLog& next : ordered) {
        bool timed_out = false;
        PatternResult& found = std::ranges::find(logs, next.stream, &ParsedLog::stream)->objective;
        found = run_objective_hook(*context.new_spec,
                                   context.logs->path(trial.number, run, next.stream),
                                   hook_run_info(trial, run), timed_out);
        if (timed_out) {
            throw HookTimeout(found.problem);
        }
        if (found.value || context.new_spec->logs != LogChoice::automatic) {
            return;
        }
    }
}

void reevaluate_run(const RescoreContext& context, const Trial& trial, Run& run) {
    const Spec& spec = *context.new_spec;
    backfill_outcome(context, trial, run);
    const JobOutcome& job = run.outcome;
    const bool succeeded = !job.failure && run.state != RunState::pruned;
    std::vector<ParsedLog> logs;
    std::map<std::string, Curve> curves;
    for (const std::string& stream :
         context.logs->streams(*context.old_spec->platform, *context.base, trial.number, run)) {
        LogReader reader(spec, context.units);
        if (const auto gap = job.gaps.find(stream); gap != job.gaps.end()) {
            reader.expect_gap(gap->second);
        }
        feed_saved_log(context.logs->path(trial.number, run, stream),
                       !succeeded || job.cut_short.value_or(false), reader);
        run.curve.clear();
        extend_curve(spec, trial.point, reader, run);
        curves[stream] = run.curve;
        logs.emplace_back(reader.finish()).stream = stream;
    }
    if (spec.objective.exec && succeeded) {
        apply_objective_hook(context, trial, run, logs);
    }
    const RunResult result = evaluate_run(spec, trial.point, job, std::move(logs));
    run.curve = curves[result.stream];
    run.units = *context.units;
    if (run.state == RunState::pruned) {
        return;
    }
    if (job.failure && run.failure && result.failure) {
        run.metrics = result.metrics; // The stored failure is already explained.
        return;
    }
    result.store_in(run);
    for (const Caveat& caveat : run.caveats) {
        log_warning(fmt::format("trial {}: {}", trial.number, caveat.message));
    }
}

void commit_rescored_run(Store& store, const StudyRecord& study, const SavedLogs& logs,
                         const Trial& trial, const Run& before, const Run& now) {
    if (now.stream != before.stream) {
        logs.link_to_stream_name(trial.number, before);
    }
    store.save_trials(study.id, {&trial});
    logs.promote(trial.number, now);
}

void require_log(const SavedLogs& logs, const Trial& trial, const Run& run) {
    if (const fs::path path = logs.path(trial.number, run, run.stream); !fs::exists(path)) {
        fail("the log {} is missing, so nothing was changed. Restore the file, or create an empty "
             "one, which leaves trial {} without a value",
             display_path(path), trial.number);
    }
}

std::string replay_stop_reason(const Spec& spec, const std::vector<Trial>& trials) {
    StopCriteria criteria(spec);
    criteria.add_stored_results(trial_pointers(trials));
    return criteria.stop_reason();
}

/// Returns the stop reason after rescoring. A study that stopped because of its results may
/// continue with the new results, and a new best trial may need confirmation.
std::string new_stop_reason(const RescoreContext& context, const std::string& old_reason,
                            const std::vector<Trial>& before, const std::vector<Trial>& now) {
    if (old_reason.empty() || confirmation_state(*context.new_spec, trial_pointers(now)).next) {
        return "";
    }
    return old_reason == replay_stop_reason(*context.old_spec, before)
               ? replay_stop_reason(*context.new_spec, now)
               : old_reason;
}

RescoreResult reevaluate_trials(const RescoreContext& context, std::vector<Trial>& trials) {
    RescoreResult result;
    bool any_value = false;
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (!can_rescore(run)) {
                run.curve.clear();
                run.units.clear();
                continue;
            }
            require_log(*context.logs, trial, run);
            const Run before = run;
            reevaluate_run(context, trial, run);
            ++result.read;
            result.changed += run.value != before.value || run.metrics != before.metrics ? 1 : 0;
            any_value = any_value || run.value.has_value();
            if (result.error.empty() && lacks_only_a_value(run)) {
                result.error = fmt::format("trial {}: {}", trial.number, run.message());
            }
        }
    }
    result.error = any_value ? "" : result.error;
    return result;
}

void mark_stale_pruning(std::vector<Trial>& trials) {
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (run.state == RunState::pruned) {
                run.caveats = {{Caveat::Kind::stale_pruning,
                                "an earlier objective stopped it early, so it stays pruned, though "
                                "it might be the best by the current objective"}};
            }
        }
    }
}

void commit_rescored(Store& store, const StudyRecord& study, const SavedLogs& logs,
                     const std::vector<Trial>& before, const std::vector<Trial>& trials) {
    for (std::size_t t = 0; t < trials.size(); ++t) {
        for (std::size_t r = 0; r < trials[t].runs.size(); ++r) {
            if (trials[t].runs[r].stream != before[t].runs[r].stream) {
                logs.link_to_stream_name(trials[t].number, before[t].runs[r]);
            }
        }
    }
    store.save_study(study, trial_pointers(trials));
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            if (can_rescore(run)) {
                logs.promote(trial.number, run);
            }
        }
    }
}

/// Returns whether to read the run's log again. A hook that failed may work now. If the study
/// `continues`, a value from an earlier release must be comparable with new values.
bool is_worth_rereading(const Run& run, const Spec& spec, bool continues) {
    const bool has_old_value = continues && run.value && !run.outcome.cut_short.has_value();
    return run.has_log &&
           (spec.objective.exec ? run.failed_by(FailureReason::no_match) : has_old_value);
}

void log_new_value(const Spec& spec, const Trial& trial, const Run& before, const Run& run) {
    if (run.value != before.value) {
        log_note(fmt::format("{} now reads {} from the saved log of trial {}",
                             spec.objective.exec ? "objective.exec" : "this version of ztune",
                             run.value ? fmt::format("{}", *run.value) : "no value", trial.number));
    }
}

} // namespace

bool can_rescore(const Run& run) {
    return run.has_log && run.ended() && run.state != RunState::cancelled &&
           !run.failed_by(FailureReason::lost) && !run.failed_by(FailureReason::cannot_start);
}

RescoreResult rescore(Store& store, StudyRecord& study, SpecSource source) {
    source.confirms_by_default = study.source.confirms_by_default;
    const Spec spec = parse_spec(source);
    const Spec earlier = parse_spec(study.source);
    check_only_scoring_differs(study, spec);
    const SavedLogs logs(logs_folder(study, store.path()));
    ReadingUnits units;
    const RescoreContext context{&earlier, &spec, &study.base, &logs, &units};
    const std::vector<Trial> before = store.trials(study.id);
    std::vector<Trial> trials = before;
    RescoreResult result = reevaluate_trials(context, trials);
    if (!result.error.empty()) {
        return result;
    }
    if (spec_fingerprint(earlier)["objective"] != spec_fingerprint(spec)["objective"]) {
        mark_stale_pruning(trials);
    }
    study.source = std::move(source);
    study.stop_reason = new_stop_reason(context, study.stop_reason, before, trials);
    commit_rescored(store, study, logs, before, trials);
    return result;
}

bool rescore_run(Store& store, const StudyRecord& study, const Spec& spec, Trial& trial, Run& run) {
    const SavedLogs logs(logs_folder(study, store.path()));
    const Run before = run;
    ReadingUnits units = reading_units(store.trials(study.id));
    reevaluate_run({&spec, &spec, &study.base, &logs, &units}, trial, run);
    commit_rescored_run(store, study, logs, trial, before, run);
    return run.value != before.value || run.metrics != before.metrics;
}

void refresh_results(Store& store, const StudyRecord& study, const Spec& spec) {
    const auto stored = store.find_study(study.name);
    const bool continues =
        stored && (stored->stop_reason.empty() || stored->trials < study.trials ||
                   stored->source.text != study.source.text);
    std::vector<Trial> trials = store.trials(study.id);
    const SavedLogs logs(logs_folder(study, store.path()));
    ReadingUnits units = reading_units(trials);
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (!is_worth_rereading(run, spec, continues) ||
                !fs::exists(logs.path(trial.number, run, run.stream))) {
                continue;
            }
            const Run before = run;
            try {
                reevaluate_run({&spec, &spec, &study.base, &logs, &units}, trial, run);
            } catch (const HookTimeout&) {
                return; // The hook would probably time out for the other runs too.
            }
            if (!before.value && !run.value) {
                run = before;
                continue;
            }
            commit_rescored_run(store, study, logs, trial, before, run);
            log_new_value(spec, trial, before, run);
        }
    }
}

} // namespace ztune
