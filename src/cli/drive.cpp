#include "cli/drive.hpp"

#include "cli/advice.hpp"
#include "cli/commands.hpp"
#include "cli/display.hpp"
#include "cli/input_check.hpp"
#include "cli/orders.hpp"
#include "cli/orphans.hpp"
#include "cli/output.hpp"
#include "cli/workplace.hpp"
#include "report/writers.hpp"
#include "search/checks.hpp"
#include "search/suggest.hpp"
#include "study/logs_claim.hpp"
#include "study/ownership.hpp"
#include "study/rescore.hpp"
#include "study/review.hpp"
#include "study/study_clock.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"

#include <csignal>

namespace ztune {
namespace {

void announce(const StudyRecord& study, const Spec& spec, const Study& engine,
              const fs::path& logs) {
    const std::size_t begun = engine.size();
    log_progress(fmt::format("study {}: {} trial{}{}, {} at a time, seed {}, logs in {}",
                             study.name, study.trials, study.trials == 1 ? "" : "s",
                             begun == 0 ? "" : fmt::format(" ({} begun)", begun), engine.width(),
                             study.seed, display_path(logs)));
    if (begun > 0 && std::cmp_greater_equal(begun, study.trials) && engine.is_over()) {
        log_note(
            "the study has had all its trials, so nothing new is tried; to go on, raise trials");
    }
    if (engine.width() < study.parallel) {
        log_note(fmt::format("job.local.gpus has room for {} of the {} trials that parallel allows",
                             engine.width(), study.parallel));
    }
    if (spec.sampler == Sampler::grid && grid_exceeds(spec, study.trials)) {
        log_warning(fmt::format("the grid has more points than the study has trials, so only its "
                                "first {} are tried",
                                study.trials));
    }
    if (std::ssize(spec.enqueue) + (defaults_of(spec.space).values.empty() ? 0 : 1) >
        study.trials) {
        log_warning("trials leaves no room for every point of enqueue; raise it to try the rest");
    }
}

/// Brings the stored study up to date, and returns the claim on its folder of logs.
File prepare(Store& store, StudyRecord& study, const Spec& spec, const Retry& retry) {
    const bool stored = !store.trials(study.id).empty();
    try {
        take_ownership(store, study, spec);
        File claim = claim_logs_folder(store, study);
        continue_study_clock(store, study, spec);
        refresh_results(store, study, spec);
        request_retries(store, study, spec, retry);
        return claim;
    } catch (const Unavailable& error) {
        throw stored ? paused(error, store, study) : error;
    }
}

/// Warns of the jobs that a lost database has left. Returns `Equipment::gpus_taken`.
std::function<Strings()> heed_orphans(const Store& store, const StudyRecord& study,
                                      const Spec& spec, const Options& options) {
    const auto* const local = std::get_if<LocalSettings>(&spec.job);
    // `resume` needs no cluster for a study that is over, so it looks only for local jobs.
    if (options.spec.empty() && local == nullptr) {
        return {};
    }
    const Orphans orphans(spec, study.base, store.path());
    if (orphans.warn(command_line("stop", store, study)).empty() || local == nullptr ||
        local->gpus.empty()) {
        return {};
    }
    log_advice("No trial gets a GPU of such a job until that job has ended.");
    return [orphans] {
        Strings taken;
        for (const Orphan& orphan : orphans.find()) {
            taken.push_back(orphan.devices);
        }
        return taken;
    };
}

bool run_on_display(Study& engine, Backend& backend, const Spec& spec, Orders& orders,
                    InputCheck& inputs) {
    Display display(spec, engine);
    return run_loop(
        engine, backend, current_time, [&] { return orders.next(); },
        [&] {
            inputs.poll();
            return display.refresh();
        });
}

int interrupted(const Orders& orders, bool jobs_ended, const Store& store,
                const StudyRecord& study) {
    if (orders.handed_over()) {
        log_advice("Stopped by 'ztune stop'.");
        return exit_code::interrupted + SIGTERM;
    }
    if (jobs_ended) {
        log_advice("The jobs are cancelled, and their logs saved. To go on: " +
                   command_line("resume", store, study));
    } else {
        log_advice("Interrupted. " + resume_advice(store, study));
        log_advice("To cancel them: " + command_line("stop", store, study));
    }
    return exit_code::interrupted + interruption();
}

/// Ends the jobs after an `error` has stopped the loop that was cancelling them.
int go_on_cancelling(const std::exception& error, Orders& orders, const Store& store,
                     const StudyRecord& study, const Spec& spec) {
    if (dynamic_cast<const BackendDown*>(&error) != nullptr) {
        throw Unavailable(fmt::format("{}\n  {}", error.what(), stop_advice(store, study)));
    }
    cancel_in_spite_of(error.what(), store, study, spec,
                       [&] { return orders.next() == Order::leave; });
    return exit_code::interrupted + interruption();
}

int finished(const Store& store, const StudyRecord& study, const fs::path& logs) {
    log_progress("finished: " + study.ending);
    const Summary summary = summarize(study, store.trials(study.id), logs, false);
    print_result(write_text(summary));
    if (summary.count(State::complete) == 0 && summary.count(State::failed) > 0) {
        log_progress(
            fmt::format("If the cause lay outside the job and is mended: {} --retry failed",
                        command_line("resume", store, study)));
    }
    return summary.count(State::complete) > 0 ? exit_code::done : exit_code::no_success;
}

} // namespace

int drive_study(Store& store, const StudyLock& lock, StudyRecord& study, const Spec& spec,
                const JobMaker& maker, const Options& options) {
    check_can_run(spec, study.base);
    const std::string name_suffix = new_name_suffix(store, study);
    const File claim = prepare(store, study, spec, options.retry);
    const fs::path logs = logs_folder(study, store.path());
    auto backend = backend_of(store, study, spec);
    std::unique_ptr<Study> engine;
    InputCheck inputs(store, study, spec, maker, engine);
    Equipment equipment{&spec, &study, &maker, &store, backend.get(), logs};
    equipment.changed_input = [&] { return inputs.changed_input(); };
    equipment.name_suffix = name_suffix;
    equipment.gpus_taken = heed_orphans(store, study, spec, options);
    const Study::Listener listener =
        [&, tell = progress(spec, logs)](const Trial& trial, const Run& run, const Trial* best) {
            tell(trial, run, best);
            inputs.note_result(run);
        };
    engine = std::make_unique<Study>(equipment, listener);
    Orders orders(spec, lock);
    bool stored = engine->size() > 0;
    bool over = false;
    try {
        catch_signals();
        inputs.begin();
        stored = true;
        if (inputs.follow_objective_hook()) {
            engine = std::make_unique<Study>(equipment, listener);
        }
        announce(study, spec, *engine, logs);
        begin_sweeping(store, study, *backend);
        const auto leave = [&] { return orders.next() != Order::go_on; };
        Reviewed reviewed = Reviewed::changed;
        while (reviewed == Reviewed::changed) {
            over = run_on_display(*engine, *backend, spec, orders, inputs);
            reviewed = over && !engine->ending().empty() && sweep(store, study, *backend, leave)
                           ? review(store, study, spec, *backend, leave)
                           : Reviewed::left;
            if (reviewed == Reviewed::unchanged && inputs.follow_objective_hook()) {
                reviewed = Reviewed::changed;
            }
            // With corrected values, the study may not be over after all.
            if (reviewed == Reviewed::changed) {
                engine = std::make_unique<Study>(equipment, listener);
            }
        }
        study.ending = reviewed == Reviewed::left ? "" : engine->ending();
        if (!study.ending.empty()) {
            store.save_study(study);
        }
    } catch (const InputChanged& error) {
        if (!inputs.has_begun()) {
            throw;
        }
        throw Unavailable(fmt::format("{}\n  Once the change is undone: {}", error.what(),
                                      command_line("resume", store, study)));
    } catch (const std::exception& error) {
        // Once jobs are out, whatever stops the study only pauses it.
        const bool passing = dynamic_cast<const Unavailable*>(&error) != nullptr;
        if (!stored || !(passing || engine->has_begun())) {
            throw;
        }
        if (!orders.cancelling()) {
            throw paused(error, store, study);
        }
        engine.reset();
        backend.reset();
        return go_on_cancelling(error, orders, store, study, spec);
    }
    if (study.ending.empty()) {
        return interrupted(orders, over && orders.cancelling(), store, study);
    }
    return finished(store, study, logs);
}

} // namespace ztune
