#include "study/rescore.hpp"

#include "extract/evaluate_run.hpp"
#include "extract/score.hpp"
#include "spec/meaning.hpp"
#include "study/confirmation.hpp"
#include "study/hook_reading.hpp"
#include "study/job_maker.hpp"
#include "study/referee.hpp"
#include "study/saved_logs.hpp"
#include "study/scoreboard.hpp"
#include "study/setup.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

/// What all runs are read with.
struct Readers {
    const Spec* before;
    const Spec* now;
    const BaseJob* base;
    const SavedLogs* logs;
    ReadingUnits* units;
};

/// `objective.exec` passed its time limit.
class HookHung : public Error {
public:
    using Error::Error;
};

bool lacks_only_a_value(const Run& run) {
    return run.failed_by(Reason::no_match) || run.failed_by(Reason::not_finite);
}

/// With `whole_lines`, a last line that has no end is left out: a kill may have cut it short.
void read_log(const fs::path& path, bool whole_lines, LogReader& reader) {
    constexpr std::size_t longest_held = std::size_t{1} << 20U;
    std::string held;
    read_in_pieces(path, [&](std::string_view bytes) {
        held += bytes;
        const std::size_t lines = held.find_last_of("\n\r") + 1;
        const std::size_t ready =
            !whole_lines || held.size() - lines > longest_held ? held.size() : lines;
        reader.feed(std::string_view(held).substr(0, ready));
        held.erase(0, ready);
    });
}

/// Works out what formats before 5 did not record, from the spec that the run was last read with.
void complete_outcome(const Readers& readers, const Trial& trial, Run& run) {
    JobOutcome& job = run.outcome;
    const Objective& before = readers.before->objective;
    if (!job.cut_short) {
        LogReader reader(*readers.before);
        if (before.stop_after() > 0 && !job.failure) {
            read_log(readers.logs->path(trial.number, run, run.stream), false, reader);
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
void ask_hook(const Readers& readers, const Trial& trial, const Run& run,
              std::vector<LogFindings>& logs) {
    std::vector<LogFindings> ordered = logs;
    order_logs(*readers.now, ordered);
    for (const LogFindings& next : ordered) {
        bool hung = false;
        Found& found = std::ranges::find(logs, next.stream, &LogFindings::stream)->objective;
        found = read_with_hook(*readers.now, readers.logs->path(trial.number, run, next.stream),
                               describe_run(trial, run), hung);
        if (hung) {
            throw HookHung(found.problem);
        }
        if (found.value || readers.now->logs != LogChoice::automatic) {
            return;
        }
    }
}

void read_run(const Readers& readers, const Trial& trial, Run& run) {
    const Spec& spec = *readers.now;
    complete_outcome(readers, trial, run);
    const JobOutcome& job = run.outcome;
    const bool ended_well = !job.failure && run.state != State::pruned;
    std::vector<LogFindings> logs;
    std::map<std::string, Curve> curves;
    for (const std::string& stream : readers.logs->streams(*readers.base, trial.number, run)) {
        LogReader reader(spec, readers.units);
        if (const auto gap = job.gaps.find(stream); gap != job.gaps.end()) {
            reader.expect(gap->second);
        }
        read_log(readers.logs->path(trial.number, run, stream),
                 !ended_well || job.cut_short.value_or(false), reader);
        run.curve.clear();
        extend_curve(spec, trial.point, reader, run);
        curves[stream] = run.curve;
        logs.emplace_back(reader.finish()).stream = stream;
    }
    if (spec.objective.exec && ended_well) {
        ask_hook(readers, trial, run, logs);
    }
    const RunResult result = evaluate_run(spec, trial.point, job, std::move(logs));
    run.curve = curves[result.stream];
    run.units = *readers.units;
    if (run.state == State::pruned) {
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

void commit(Store& store, const StudyRecord& study, const SavedLogs& logs, const Trial& trial,
            const Run& before, const Run& now) {
    if (now.stream != before.stream) {
        logs.set_aside(trial.number, before);
    }
    store.save_trials(study.id, {&trial});
    logs.settle(trial.number, now);
}

void require_log(const SavedLogs& logs, const Trial& trial, const Run& run) {
    if (const fs::path path = logs.path(trial.number, run, run.stream); !fs::exists(path)) {
        fail("the log {} is missing, so nothing was changed. Put it back; or put an empty file "
             "there, and trial {} will have no value",
             display_path(path), trial.number);
    }
}

std::string reason_to_stop(const Spec& spec, const std::vector<Trial>& trials) {
    std::multimap<std::optional<Time>, const Trial*> results;
    for (const Trial& trial : trials) {
        if (trial.has_result()) {
            results.emplace(trial.run().finished, &trial);
        }
    }
    Scoreboard scores(spec);
    for (const auto& [finished, trial] : results) {
        scores.count(*trial);
    }
    return scores.reason_to_stop();
}

/// A study that its results ended can go on with other ones, and new leaders are to be confirmed.
std::string new_ending(const Readers& readers, const std::string& ending,
                       const std::vector<Trial>& before, const std::vector<Trial>& now) {
    if (ending.empty() || confirmation_of(*readers.now, addresses_of(now)).next) {
        return "";
    }
    return ending == reason_to_stop(*readers.before, before) ? reason_to_stop(*readers.now, now)
                                                             : ending;
}

Rescored read_trials(const Readers& readers, std::vector<Trial>& trials) {
    Rescored result;
    bool any_value = false;
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (!can_be_read(run)) {
                run.curve.clear();
                run.units.clear();
                continue;
            }
            require_log(*readers.logs, trial, run);
            const Run before = run;
            read_run(readers, trial, run);
            ++result.read;
            result.changed += run.value != before.value || run.metrics != before.metrics ? 1 : 0;
            any_value = any_value || run.value.has_value();
            if (result.refusal.empty() && lacks_only_a_value(run)) {
                result.refusal = fmt::format("trial {}: {}", trial.number, run.message());
            }
        }
    }
    result.refusal = any_value ? "" : result.refusal;
    return result;
}

void note_stale_pruning(std::vector<Trial>& trials) {
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (run.state == State::pruned) {
                run.caveats = {{Caveat::Kind::stale_pruning,
                                "an earlier objective stopped it early, so it "
                                "stays pruned, though it might win by this one"}};
            }
        }
    }
}

void store_all(Store& store, const StudyRecord& study, const SavedLogs& logs,
               const std::vector<Trial>& before, const std::vector<Trial>& trials) {
    for (std::size_t t = 0; t < trials.size(); ++t) {
        for (std::size_t r = 0; r < trials[t].runs.size(); ++r) {
            if (trials[t].runs[r].stream != before[t].runs[r].stream) {
                logs.set_aside(trials[t].number, before[t].runs[r]);
            }
        }
    }
    store.save_study(study, addresses_of(trials));
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            if (can_be_read(run)) {
                logs.settle(trial.number, run);
            }
        }
    }
}

/// A hook that failed may work now. A value from an earlier release must be comparable with those
/// of new trials, if the study `goes_on`.
bool is_worth_rereading(const Run& run, const Spec& spec, bool goes_on) {
    const bool has_old_value = goes_on && run.value && !run.outcome.cut_short.has_value();
    return run.has_log && (spec.objective.exec ? run.failed_by(Reason::no_match) : has_old_value);
}

void note_new_value(const Spec& spec, const Trial& trial, const Run& before, const Run& run) {
    if (run.value != before.value) {
        log_note(fmt::format("{} now reads {} from the saved log of trial {}",
                             spec.objective.exec ? "objective.exec" : "this version of ztune",
                             run.value ? fmt::format("{}", *run.value) : "no value", trial.number));
    }
}

} // namespace

bool can_be_read(const Run& run) {
    return run.has_log && run.ended() && run.state != State::cancelled &&
           !run.failed_by(Reason::lost) && !run.failed_by(Reason::cannot_start);
}

Rescored rescore(Store& store, StudyRecord& study, SpecSource source) {
    source.confirms_by_default = study.source.confirms_by_default;
    const Spec spec = parse_spec(source);
    const Spec earlier = parse_spec(study.source);
    check_only_reading_differs(study, spec);
    const SavedLogs logs(logs_folder(study, store.path()));
    ReadingUnits units;
    const Readers readers{&earlier, &spec, &study.base, &logs, &units};
    const std::vector<Trial> before = store.trials(study.id);
    std::vector<Trial> trials = before;
    Rescored result = read_trials(readers, trials);
    if (!result.refusal.empty()) {
        return result;
    }
    if (meaning_of(earlier)["objective"] != meaning_of(spec)["objective"]) {
        note_stale_pruning(trials);
    }
    study.source = std::move(source);
    study.ending = new_ending(readers, study.ending, before, trials);
    store_all(store, study, logs, before, trials);
    return result;
}

bool rescore_run(Store& store, const StudyRecord& study, const Spec& spec, Trial& trial, Run& run) {
    const SavedLogs logs(logs_folder(study, store.path()));
    const Run before = run;
    ReadingUnits units = units_of(store.trials(study.id));
    read_run({&spec, &spec, &study.base, &logs, &units}, trial, run);
    commit(store, study, logs, trial, before, run);
    return run.value != before.value || run.metrics != before.metrics;
}

void refresh_results(Store& store, const StudyRecord& study, const Spec& spec) {
    const auto stored = store.find_study(study.name);
    const bool goes_on = stored && (stored->ending.empty() || stored->trials < study.trials ||
                                    stored->source.text != study.source.text);
    std::vector<Trial> trials = store.trials(study.id);
    const SavedLogs logs(logs_folder(study, store.path()));
    ReadingUnits units = units_of(trials);
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (!is_worth_rereading(run, spec, goes_on) ||
                !fs::exists(logs.path(trial.number, run, run.stream))) {
                continue;
            }
            const Run before = run;
            try {
                read_run({&spec, &spec, &study.base, &logs, &units}, trial, run);
            } catch (const HookHung&) {
                return; // It would probably hang for the other runs too.
            }
            if (!before.value && !run.value) {
                run = before;
                continue;
            }
            commit(store, study, logs, trial, before, run);
            note_new_value(spec, trial, before, run);
        }
    }
}

} // namespace ztune
