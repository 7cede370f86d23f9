#include "cli/input_check.hpp"
#include "cli/orphans.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "io/log.hpp"
#include "io/signals.hpp"
#include "report/formats.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "search/suggester.hpp"
#include "store/study_lock.hpp"
#include "study/hooks/hook.hpp"
#include "study/scoring/late_log_sync.hpp"
#include "study/scoring/rescore.hpp"
#include "study/setup/ownership.hpp"

#include <csignal>

namespace ztune {
namespace {

/// Turns signals, and a `ztune stop` in another process, into actions for the event loop.
class InterruptHandler {
public:
    /// Both arguments must outlive this object.
    InterruptHandler(const Spec& spec, const StudyLock& lock) : spec_(&spec), lock_(&lock) {}

    LoopAction poll() {
        stop_requested_ = lock_->is_release_requested();
        if (!stop_requested_ && received_stop_signal() == 0) {
            return LoopAction::proceed;
        }
        if (stop_requested_ || spec_->on_interrupt == OnInterrupt::detach) {
            return LoopAction::detach;
        }
        if (!cancelling_since_) {
            log_advice("Interrupted; cancelling the jobs. Press Ctrl-C again to leave them.");
            cancelling_since_ = Clock::now();
        }
        // Wrappers and CI runners send several signals in quick succession. Only a later signal
        // counts as a second Ctrl-C.
        if (Clock::now() - *cancelling_since_ < std::chrono::milliseconds(200)) {
            interrupts_ = interrupt_count();
        }
        return interrupt_count() > interrupts_ ? LoopAction::detach : LoopAction::cancel;
    }

    [[nodiscard]] bool stop_requested() const { return stop_requested_; }
    [[nodiscard]] bool cancelling() const { return cancelling_since_.has_value(); }

private:
    const Spec* spec_;
    const StudyLock* lock_;
    bool stop_requested_ = false;
    std::optional<Clock::time_point> cancelling_since_;
    int interrupts_ = 0;
};

void log_study_start(const StudyRecord& study, const Spec& spec, const Study& active_study,
                     const fs::path& logs) {
    const std::size_t started = active_study.trial_count();
    log_progress(fmt::format("study {}: {} trial{}{}, {} at a time, seed {}, logs in {}",
                             study.name, study.trials, study.trials == 1 ? "" : "s",
                             started == 0 ? "" : fmt::format(" ({} started)", started),
                             active_study.parallelism(), study.seed, display_path(logs)));
    if (started > 0 && std::cmp_greater_equal(started, study.trials) && active_study.is_done()) {
        log_note(
            "the study has run all its trials, so nothing new is tried; to continue, raise trials");
    }
    if (active_study.parallelism() < study.parallel) {
        log_note(
            fmt::format("job.local.gpus has GPUs for only {} of the {} trials that parallel allows",
                        active_study.parallelism(), study.parallel));
    }
    if (sampler_info(spec).enumerates && grid_exceeds(spec, study.trials)) {
        log_warning(fmt::format("the grid has more points than the study has trials, so only its "
                                "first {} are tried",
                                study.trials));
    }
    if (std::ssize(spec.enqueue) + (default_point(spec.space).values.empty() ? 0 : 1) >
        study.trials) {
        log_warning("trials is too small for every point of enqueue; raise it to try the rest");
    }
}

/// Brings the stored study up to date, and returns the lock on its log folder.
File prepare_stored_study(Store& store, StudyRecord& study, const Spec& spec,
                          const RetryRequest& retry) {
    const bool can_resume = !store.trials(study.id).empty();
    try {
        take_ownership(store, study, spec);
        File logs_lock = claim_logs_folder(store, study);
        continue_study_clock(store, study, spec);
        refresh_results(store, study, spec);
        request_retries(store, study, spec, retry);
        return logs_lock;
    } catch (const Unavailable& error) {
        throw can_resume ? with_advice(error, resume_advice(store, study)) : error;
    }
}

/// Warns about jobs whose database is lost. Returns the function for `StudyDeps::gpus_taken`.
std::function<Strings()> check_for_orphans(const Store& store, const StudyRecord& study,
                                           const Spec& spec, const Options& options) {
    // `resume` must work without a cluster for a finished study, so it only looks for local jobs.
    if (options.spec.empty() && !spec.traits.runs_on_this_machine) {
        return {};
    }
    const OrphanFinder orphans(spec, study.base, store.path());
    if (orphans.warn(study_command_line("stop", store, study)).empty() ||
        spec.traits.gpu_pool.empty()) {
        return {};
    }
    log_advice("No trial will use the GPUs of these jobs until they have ended.");
    return [orphans] {
        Strings taken;
        for (const Orphan& orphan : orphans.find()) {
            taken.push_back(orphan.gpu_ids);
        }
        return taken;
    };
}

bool run_with_display(Study& active_study, Backend& backend, const Spec& spec,
                      InterruptHandler& interrupts, InputCheck& inputs) {
    ProgressDisplay display(spec, active_study);
    return run_loop(
        active_study, backend, current_time, [&] { return interrupts.poll(); },
        [&] {
            inputs.poll();
            return display.refresh();
        });
}

int report_interruption(const InterruptHandler& interrupts, bool jobs_ended, const Store& store,
                        const StudyRecord& study) {
    if (interrupts.stop_requested()) {
        log_advice("Stopped by 'ztune stop'.");
        return exit_code::interrupted + SIGTERM;
    }
    if (jobs_ended) {
        log_advice("The jobs are cancelled, and their logs are saved. To continue: " +
                   study_command_line("resume", store, study));
    } else {
        log_advice("Interrupted. " + resume_advice(store, study));
        log_advice("To cancel them: " + study_command_line("stop", store, study));
    }
    return exit_code::interrupted + received_stop_signal();
}

/// Cancels the jobs after `error` has stopped the loop that was cancelling them.
int cancel_after_error(const std::exception& error, InterruptHandler& interrupts,
                       const Store& store, const StudyRecord& study, const Spec& spec) {
    if (dynamic_cast<const BackendDown*>(&error) != nullptr) {
        throw with_advice(error, stop_advice(store, study));
    }
    force_cancel_jobs(error.what(), store, study, spec,
                      [&] { return interrupts.poll() == LoopAction::detach; });
    return exit_code::interrupted + received_stop_signal();
}

int report_finished(const Store& store, const StudyRecord& study, const fs::path& logs) {
    log_progress("finished: " + study.stop_reason);
    const StudySummary summary = summarize(study, store.trials(study.id), logs, false);
    print_result(write_text(summary, {}));
    if (summary.count(RunState::complete) == 0 && summary.count(RunState::failed) > 0) {
        log_progress(
            fmt::format("If the cause was outside the job and is now fixed: {} --retry failed",
                        study_command_line("resume", store, study)));
    }
    return summary.count(RunState::complete) > 0 ? exit_code::success : exit_code::no_success;
}

/// Stores the study, and runs it until it ends, pauses or is interrupted. Prints the report, and
/// returns the exit code.
int run_study(Store& store, const StudyLock& lock, StudyRecord& study, const Spec& spec,
              const Options& options) {
    const JobBuilder builder(spec, study, store.path());
    spec.platform->check_can_run(study.base);
    const std::string name_suffix = new_name_suffix(store, study);
    const File logs_lock = prepare_stored_study(store, study, spec, options.retry);
    const fs::path logs = logs_folder(study, store.path());
    auto backend = open_study_backend(store, study, spec);
    std::unique_ptr<Study> active_study;
    InputCheck inputs(store, study, spec, builder, active_study);
    StudyDeps deps{&spec, &study, &builder, &store, backend.get(), logs};
    deps.changed_input = [&] { return inputs.changed_input(); };
    deps.name_suffix = name_suffix;
    deps.gpus_taken = check_for_orphans(store, study, spec, options);
    const Study::Listener listener = [&, print_progress = make_progress_listener(spec, logs)](
                                         const Trial& trial, const Run& run, const Trial* best) {
        print_progress(trial, run, best);
        inputs.on_result(run);
    };
    active_study = std::make_unique<Study>(deps, listener);
    InterruptHandler interrupts(spec, lock);
    bool can_resume = active_study->trial_count() > 0;
    bool done = false;
    try {
        catch_signals();
        inputs.check_and_store_study();
        can_resume = true;
        if (inputs.rescore_if_hook_changed()) {
            active_study = std::make_unique<Study>(deps, listener);
        }
        log_study_start(study, spec, *active_study, logs);
        start_duplicate_scan(store, study, *backend);
        const auto interrupted = [&] { return interrupts.poll() != LoopAction::proceed; };
        SyncResult sync = SyncResult::changed;
        while (sync == SyncResult::changed) {
            done = run_with_display(*active_study, *backend, spec, interrupts, inputs);
            sync = done && !active_study->final_stop_reason().empty() &&
                           cancel_duplicates(store, study, *backend, current_time, interrupted)
                       ? sync_late_logs(store, study, spec, *backend, current_time, interrupted)
                       : SyncResult::interrupted;
            if (sync == SyncResult::unchanged && inputs.rescore_if_hook_changed()) {
                sync = SyncResult::changed;
            }
            // With the corrected values, the study may have more to do.
            if (sync == SyncResult::changed) {
                active_study = std::make_unique<Study>(deps, listener);
            }
        }
        study.stop_reason =
            sync == SyncResult::interrupted ? "" : active_study->final_stop_reason();
        if (!study.stop_reason.empty()) {
            store.save_study(study);
        }
    } catch (const InputChanged& error) {
        if (!inputs.has_saved_study()) {
            throw;
        }
        throw Unavailable(fmt::format("{}\n  Once the change is undone: {}", error.what(),
                                      study_command_line("resume", store, study)));
    } catch (const std::exception& error) {
        // Once jobs have been submitted, any error only pauses the study.
        const bool transient = dynamic_cast<const Unavailable*>(&error) != nullptr;
        if (!can_resume || !(transient || active_study->has_accepted_job())) {
            throw;
        }
        if (!interrupts.cancelling()) {
            throw with_advice(error, resume_advice(store, study));
        }
        active_study.reset();
        backend.reset();
        return cancel_after_error(error, interrupts, store, study, spec);
    }
    if (study.stop_reason.empty()) {
        return report_interruption(interrupts, done && interrupts.cancelling(), store, study);
    }
    return report_finished(store, study, logs);
}

} // namespace

int run_command(const Options& options) {
    SpecSource source = read_spec_file(options.spec);
    Spec spec = parse_spec(source);
    const std::string name = options.study.empty() ? spec.name : options.study;
    check_study_name(name);
    check_hooks(spec);

    // A rejected command must not leave a database behind, so a new study is checked before its
    // database is created.
    const fs::path database = fs::weakly_canonical(fs::absolute(options.database));
    const auto plan = [&](const std::optional<StudyRecord>& earlier,
                          const std::vector<Trial>& trials) {
        StudyRecord study =
            plan_study(name, source, spec, options.overrides, database, earlier, trials);
        JobBuilder(spec, study, database).dry_run();
        return study;
    };
    StudyRecord study = fs::exists(database) ? StudyRecord{} : plan({}, {});
    Store store(database, Store::Open::or_create);
    const StudyLock lock(database, name);
    if (const auto earlier = store.find_study(name)) {
        source.confirms_by_default = earlier->source.confirms_by_default;
        spec = parse_spec(source);
        try {
            study = plan(earlier, owned_trials(store, *earlier, spec));
        } catch (const Unavailable& error) {
            throw with_advice(error, resume_advice(store, *earlier));
        }
    } else if (study.id.empty()) {
        study = plan({}, {});
    }
    return run_study(store, lock, study, spec, options);
}

int resume_command(const Options& options) {
    Store store(options.database, Store::Open::existing);
    const std::string name = load_study(store, options.study).name;
    const StudyLock lock(store.path(), name);
    StudyRecord study = load_study(store, name);
    study.trials = options.overrides.trials.value_or(study.trials);
    study.parallel = options.overrides.parallel.value_or(study.parallel);
    relocate_spec(store, study);
    const Spec spec = parse_spec(study.source);
    check_hooks(spec);
    return run_study(store, lock, study, spec, options);
}

} // namespace ztune
