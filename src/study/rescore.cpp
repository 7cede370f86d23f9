#include "study/rescore.hpp"

#include "extract/score.hpp"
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

constexpr std::string_view cut_note =
    "an earlier stop_after cut its job short, so its log holds only a part of a run";

/// What all runs are read with.
struct Readers {
    const Spec* before;
    const Spec* now;
    const BaseJob* base;
    const SavedLogs* logs;
};

/// The job did all that was asked of it.
bool ended_well(const Run& run) {
    return run.state == State::complete || run.failed_by(Reason::no_match) ||
           run.failed_by(Reason::not_finite);
}

/// What a run's note or message says about a part of its log that is gone.
std::string gaps_of(const Run& run) {
    const std::string& text = run.failure ? run.failure->message : run.note;
    const std::size_t from = std::min(text.find("part of the log of "), text.find("the log of "));
    if (from == std::string::npos || !contains(text.substr(from), "gone for good")) {
        return "";
    }
    return replace_all(text.substr(from), "; " + std::string(cut_note), "");
}

/// With `whole_lines`, a last line that has no end is left out: a kill may have cut it short.
LogReader read_log(const Spec& spec, const fs::path& path, bool whole_lines) {
    constexpr std::size_t longest_held = std::size_t{1} << 20U;
    LogReader reader(spec);
    std::string held;
    read_in_pieces(path, [&](std::string_view bytes) {
        held += bytes;
        const std::size_t lines = held.find_last_of("\n\r") + 1;
        const std::size_t ready =
            !whole_lines || held.size() - lines > longest_held ? held.size() : lines;
        reader.feed(std::string_view(held).substr(0, ready));
        held.erase(0, ready);
    });
    return reader;
}

/// Whether `stop_after` ended the job, or excused its end.
bool was_cut(const Readers& readers, const Trial& trial, const Run& run) {
    return contains(run.failure ? run.failure->message : run.note, cut_note) ||
           (readers.before->objective.stop_after() > 0 &&
            read_log(*readers.before, readers.logs->path(trial.number, run, run.stream), false)
                .has_enough());
}

/// In the order in which they are consulted. Gives the run the curve of the first.
std::vector<LogFindings> read_logs(const Readers& readers, const Trial& trial, Run& run, bool cut) {
    const Spec& spec = *readers.now;
    std::vector<LogFindings> logs;
    std::map<std::string, Curve> curves;
    for (const std::string& stream : readers.logs->streams(*readers.base, trial.number, run)) {
        LogReader reader = read_log(spec, readers.logs->path(trial.number, run, stream), cut);
        run.curve.clear();
        extend_curve(spec, trial.point, reader, run);
        curves[stream] = run.curve;
        logs.emplace_back(reader.finish()).stream = stream;
    }
    order_logs(spec, logs);
    for (auto log = logs.begin(); spec.objective.exec && ended_well(run) && log != logs.end();
         ++log) {
        bool hung = false;
        log->objective = read_with_hook(spec, readers.logs->path(trial.number, run, log->stream),
                                        describe_run(trial, run), hung);
        if (hung) {
            throw Error(log->objective.problem);
        }
        if (log->objective.value) {
            std::rotate(logs.begin(), log, log + 1);
        }
        if (logs[0].objective.value || spec.logs != LogChoice::automatic) {
            break;
        }
    }
    run.curve = curves[logs[0].stream];
    return logs;
}

std::optional<Duration> duration_of(const Spec& before, const Run& run) {
    if (before.objective.duration && before.objective.value.text() == "reading" && run.value) {
        return std::chrono::round<Duration>(std::chrono::duration<double>(*run.value));
    }
    return run.started && run.finished ? std::optional(run.run_time({})) : std::nullopt;
}

void read_run(const Readers& readers, const Trial& trial, Run& run) {
    const Spec& spec = *readers.now;
    const bool cut = ended_well(run) && was_cut(readers, trial, run);
    const std::vector<LogFindings> logs = read_logs(readers, trial, run, cut || !ended_well(run));
    const bool enough = logs[0].objective.enough;
    Score result = score(spec, trial.point, logs, duration_of(*readers.before, run));
    if (run.state == State::pruned) {
        return;
    }
    run.metrics = result.metrics;
    if (!ended_well(run) && !(enough && result.value)) {
        return;
    }
    if (cut && spec.objective.duration) {
        result = {
            {}, Failure{Reason::no_match, "no reading: its whole run time is not known"}, {}, {}};
    }
    Strings notes = split(gaps_of(run), "\n");
    // A later rescore must know of a cut that this spec no longer shows.
    if (cut && !enough) {
        notes.emplace_back(cut_note);
    }
    run.note = join(notes, "; ");
    if (!run.note.empty()) {
        result.warnings.push_back(run.note);
    }
    if (result.failure && !run.note.empty()) {
        result.failure->message += "; " + std::exchange(run.note, {});
    }
    for (const std::string& warning : result.warnings) {
        log_warning(fmt::format("trial {}: {}", trial.number, warning));
    }
    run.stream = logs[0].stream;
    run.state = result.value ? State::complete : State::failed;
    run.value = result.value;
    run.failure = result.failure;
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
    if (ending.empty() ||
        (readers.now->confirm > 0 && Confirmation(*readers.now, addresses_of(now)).next())) {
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
                continue;
            }
            require_log(*readers.logs, trial, run);
            const Run before = run;
            read_run(readers, trial, run);
            ++result.read;
            result.changed += run.value != before.value || run.metrics != before.metrics ? 1 : 0;
            any_value = any_value || run.value.has_value();
            if (result.refusal.empty() && run.failure && ended_well(run)) {
                result.refusal = fmt::format("trial {}: {}", trial.number, run.failure->message);
            }
        }
    }
    result.refusal = any_value ? "" : result.refusal;
    return result;
}

void store_all(Store& store, const StudyRecord& study, const SavedLogs& logs,
               const std::vector<Trial>& before, std::vector<Trial>& trials) {
    for (std::size_t t = 0; t < trials.size(); ++t) {
        for (std::size_t r = 0; r < trials[t].runs.size(); ++r) {
            if (Run& run = trials[t].runs[r]; run.stream != before[t].runs[r].stream) {
                logs.set_aside(trials[t].number, before[t].runs[r]);
                run.node.clear();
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

} // namespace

bool can_be_read(const Run& run) {
    return run.has_log && run.ended() && run.state != State::cancelled &&
           !run.failed_by(Reason::lost) && !run.failed_by(Reason::cannot_start);
}

Rescored rescore(Store& store, StudyRecord& study, const SpecSource& source) {
    const Spec spec = parse_spec(source);
    const Spec earlier = parse_spec(study.source);
    check_only_reading_differs(study, spec);
    const SavedLogs logs(logs_folder(study, store.path()));
    const Readers readers{&earlier, &spec, &study.base, &logs};
    const std::vector<Trial> before = store.trials(study.id);
    std::vector<Trial> trials = before;
    Rescored result = read_trials(readers, trials);
    if (!result.refusal.empty()) {
        return result;
    }
    if (const auto pruned = std::ranges::count(trials, State::pruned,
                                               [](const Trial& one) { return one.run().state; });
        pruned > 0) {
        log_warning(fmt::format("the earlier objective stopped {} of the trials early; they stay "
                                "pruned, though one might win by this one",
                                pruned));
    }
    study.source = source;
    study.ending = new_ending(readers, study.ending, before, trials);
    store_all(store, study, logs, before, trials);
    return result;
}

bool rescore_run(Store& store, const StudyRecord& study, const Spec& spec, Trial& trial, Run& run) {
    const SavedLogs logs(logs_folder(study, store.path()));
    const Run before = run;
    read_run({&spec, &spec, &study.base, &logs}, trial, run);
    if (run.stream != before.stream) {
        logs.set_aside(trial.number, before);
    }
    store.save_trials(study.id, {&trial});
    logs.settle(trial.number, run);
    return run.value != before.value || run.metrics != before.metrics;
}

} // namespace ztune
