#include "cli/orphans.hpp"
#include "cli/output.hpp"
#include "cli/progress_display.hpp"
#include "io/log.hpp"
#include "io/signals.hpp"
#include "patch/shell/source_text.hpp"
#include "store/study_lock.hpp"
#include "study/jobs/job_cancellation.hpp"
#include "study/scoring/late_log_sync.hpp"
#include "study/setup/ownership.hpp"

namespace ztune {
namespace {

bool is_interrupted() {
    return received_stop_signal() != 0;
}

/// Returns the runs whose cleanup state is `last_state` or an earlier one.
std::vector<Run> runs_with_jobs(const Store& store, const StudyRecord& study,
                                CleanupState last_state) {
    std::vector<Run> runs;
    for (const Trial& trial : store.trials(study.id)) {
        std::ranges::copy_if(trial.runs, std::back_inserter(runs),
                             [&](const Run& run) { return run.cleanup_state <= last_state; });
    }
    return runs;
}

/// Calls `sync_late_logs`, but only warns if a log is unavailable, because the jobs have already
/// been stopped.
SyncResult try_sync_late_logs(Store& store, const StudyRecord& study, const Spec& spec,
                              Backend& backend) {
    try {
        return sync_late_logs(store, study, spec, backend, current_time, is_interrupted);
    } catch (const Unavailable& error) {
        log_warning(fmt::format("some logs could not be read again, so a value may be missing "
                                "lines that arrived late: {}",
                                error.what()));
        return SyncResult::interrupted;
    }
}

/// Saves the logs and results, and removes the jobs. Returns false if it was interrupted.
bool save_and_remove(Store& store, StudyRecord& study, const Spec& spec) {
    continue_study_clock(store, study, spec);
    const auto backend = open_study_backend(store, study, spec);
    const File logs_lock = claim_logs_folder(store, study);
    const fs::path logs = logs_folder(study, store.path());
    StudyDeps deps{&spec, &study, nullptr, &store, backend.get(), logs, HaltMode::stop};
    deps.name_suffix = new_name_suffix(store, study);
    Study active_study(deps, make_progress_listener(spec, logs));
    if (!run_loop(active_study, *backend, current_time,
                  [] { return is_interrupted() ? LoopAction::detach : LoopAction::proceed; }) ||
        !cancel_duplicates(store, study, *backend, current_time, is_interrupted)) {
        return false;
    }
    if (try_sync_late_logs(store, study, spec, *backend) == SyncResult::unchanged &&
        study.stop_reason.empty() && !active_study.final_stop_reason().empty()) {
        study.stop_reason = active_study.final_stop_reason();
        store.save_study(study);
    }
    return true;
}

/// Reports what became of the jobs in `before`, according to the database.
int report_stop_outcome(const Store& store, const StudyRecord& study, const Spec& spec,
                        const std::vector<Run>& before) {
    std::size_t removed = 0;
    Strings remaining;
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            if (run.cleanup_state <= CleanupState::kept) {
                remaining.push_back(run.job);
            } else if (!run.job_id.empty() && std::ranges::count(before, run.job, &Run::job) > 0) {
                ++removed;
            }
        }
    }
    if (!remaining.empty()) {
        throw Unavailable(fmt::format("these jobs are not gone: {}\n  {}", join(remaining, ", "),
                                      stop_advice(store, study)));
    }
    const bool keeps_jobs = spec.traits.keeps_ended_jobs;
    log_progress(fmt::format(
        "{} of the study {}{}; the logs are in {}.",
        keeps_jobs ? "No job" : fmt::format("Removed {} job{}", removed, removed == 1 ? "" : "s"),
        study.name, keeps_jobs ? " is left running" : "",
        display_path(logs_folder(study, store.path()))));
    if (study.stop_reason.empty()) {
        log_progress("To continue: " + study_command_line("resume", store, study));
    }
    return exit_code::success;
}

/// Stops the study's jobs. `save_error` says why the database cannot be written, if that is already
/// known.
int stop_study(Store& store, StudyRecord& study, const Spec& spec, std::string save_error) {
    const std::vector<Run> before = runs_with_jobs(store, study, CleanupState::kept);
    const auto original = original_database(study, store.path());
    if (original && !before.empty()) {
        log_warning(fmt::format("{} is a copy, so the jobs of the original database are not "
                                "stopped. To stop those: ztune stop --db {} --study {}",
                                display_path(store.path()),
                                quoted(display_path(*original), shell::Quote::bare),
                                quoted(study.name, shell::Quote::bare)));
    }
    if (original || (before.empty() && !spec.traits.keeps_ended_jobs)) {
        log_progress(fmt::format("The study {} has no jobs.", study.name));
        return exit_code::success;
    }
    catch_signals();
    try {
        if (save_error.empty() && !save_and_remove(store, study, spec)) {
            log_advice("Interrupted. " + stop_advice(store, study));
            return exit_code::interrupted + received_stop_signal();
        }
    } catch (const BackendDown& error) {
        throw with_advice(error, stop_advice(store, study));
    } catch (const std::runtime_error& error) {
        save_error = error.what();
    }
    if (save_error.empty()) {
        return report_stop_outcome(store, study, spec, before);
    }
    force_cancel_jobs(save_error, store, study, spec, is_interrupted);
    return exit_code::success;
}

void warn_of_local_orphans(const fs::path& database) {
    const Spec spec = spec_for_local_orphans();
    OrphanFinder(spec, {}, database)
        .warn("ztune stop --db " + quoted(display_path(database), shell::Quote::bare));
}

int stop_orphans(const Options& options) {
    if (!options.spec.empty()) {
        const Spec spec = parse_spec(read_spec_file(options.spec));
        return OrphanFinder(spec, spec.platform->load_base_job(), options.database).remove();
    }
    if (!fs::exists(options.database)) {
        log_note(
            "ztune only looks for local jobs; to find jobs on a cluster, also name their spec");
        return OrphanFinder(spec_for_local_orphans(), {}, options.database).remove();
    }
    const StudyRecord study =
        load_study(Store(options.database, Store::Open::read_only), options.study);
    return OrphanFinder(parse_spec(study.source), study.base, options.database).remove();
}

} // namespace

void force_cancel_jobs(const std::string& save_error, const Store& store, const StudyRecord& study,
                       const Spec& spec, const InterruptCheck& interrupted) {
    log_warning(save_error + "; the jobs are cancelled without saving their logs");
    try {
        const auto backend = open_study_backend(store, study, spec);
        const CancelResult jobs =
            cancel_without_saving(store, study, *backend, current_time, interrupted);
        if (!jobs.remaining.empty()) {
            throw Unavailable("these jobs are not gone: " + join(jobs.remaining, ", "));
        }
        if (!cancel_duplicates(store, study, *backend, current_time, interrupted)) {
            throw Unavailable("the search for duplicate jobs was interrupted");
        }
    } catch (const std::runtime_error& error) {
        throw with_advice(error, stop_advice(store, study));
    }
    log_advice(fmt::format("No job of the study {} is left running. Once its files can be written "
                           "again, continue with: {}",
                           study.name, study_command_line("resume", store, study)));
}

int stop_command(const Options& options) {
    if (options.orphans) {
        return stop_orphans(options);
    }
    if (!options.spec.empty()) {
        fail("stop takes a spec only with --orphans; name a study with --db and --study");
    }
    if (!fs::exists(options.database)) {
        warn_of_local_orphans(options.database);
        fail("there is no database at {}; name one with --db. If it was deleted while jobs ran, "
             "end them with 'ztune stop --orphans SPEC'",
             options.database);
    }
    std::optional<Store> store;
    std::optional<StudyLock> lock;
    std::string save_error;
    try {
        store.emplace(options.database, Store::Open::existing);
    } catch (const Unavailable& error) {
        save_error = error.what();
        store.emplace(options.database, Store::Open::read_only);
    }
    const std::string name = load_study(*store, options.study).name;
    try {
        lock.emplace(store->path(), name, StudyLock::IfInUse::request_release);
    } catch (const Unavailable& error) {
        save_error = error.what(); // The lock file cannot be created, so nobody holds the lock.
    }
    StudyRecord study = load_study(*store, name);
    const Spec spec = parse_spec(study.source);
    const int code = stop_study(*store, study, spec, save_error);
    if (code == exit_code::success) {
        OrphanFinder(spec, study.base, store->path())
            .warn(study_command_line("stop", *store, study));
    }
    for (const std::string& other_name : options.study.empty() ? store->study_names() : Strings{}) {
        const StudyRecord other = load_study(*store, other_name);
        if (other_name != name && !runs_with_jobs(*store, other, CleanupState::live).empty() &&
            !original_database(other, store->path())) {
            log_note(fmt::format("the study {} has jobs too; to stop them: {}", other_name,
                                 study_command_line("stop", *store, other)));
        }
    }
    return code;
}

} // namespace ztune
