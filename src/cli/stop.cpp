#include "cli/advice.hpp"
#include "cli/commands.hpp"
#include "cli/workplace.hpp"
#include "store/study_lock.hpp"
#include "study/loop.hpp"
#include "study/review.hpp"
#include "study/study_clock.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"

namespace ztune {
namespace {

/// Those of which at least this much remains.
std::size_t count_jobs(const Store& store, const StudyRecord& study, Remains least) {
    std::size_t jobs = 0;
    for (const Trial& trial : store.trials(study.id)) {
        jobs += static_cast<std::size_t>(std::ranges::count_if(
            trial.runs, [&](const Run& run) { return run.remains <= least; }));
    }
    return jobs;
}

/// The jobs are over by now, so a log that cannot be read again does not make `stop` fail.
Reviewed review_if_possible(Store& store, const StudyRecord& study, const Spec& spec,
                            Backend& backend) {
    try {
        return review(store, study, spec, backend, [] { return interruption() != 0; });
    } catch (const Unavailable& error) {
        log_warning(fmt::format("not all logs were read once more, so a value may lack lines that "
                                "came late: {}",
                                error.what()));
        return Reviewed::left;
    }
}

int stop_study(Store& store, StudyRecord& study, const Spec& spec) {
    const std::size_t jobs = count_jobs(store, study, Remains::kept);
    const bool managed = std::holds_alternative<CloudSettings>(spec.job);
    const auto leave = [] { return interruption() != 0; };
    if (jobs == 0 && !managed) {
        log_progress(fmt::format("The study {} has no jobs.", study.name));
        return exit_code::done;
    }
    continue_study_clock(store, study, spec);
    const fs::path logs = logs_folder(study, store.path());
    const auto backend = backend_of(store, study, spec);
    const File claim = claim_logs_folder(logs, false);
    catch_signals();
    Study engine({&spec, &study, nullptr, &store, backend.get(), logs, Halt::stop},
                 progress(spec, logs));
    try {
        if (!run_loop(engine, *backend, current_time,
                      [&] { return leave() ? Order::leave : Order::go_on; }) ||
            !sweep(store, study, *backend, leave)) {
            log_advice("Interrupted. " + stop_advice(store, study));
            return exit_code::interrupted + interruption();
        }
        if (review_if_possible(store, study, spec, *backend) == Reviewed::unchanged &&
            study.ending.empty() && !engine.ending().empty()) {
            study.ending = engine.ending();
            store.save_study(study);
        }
    } catch (const std::exception& error) {
        throw Unavailable(fmt::format("{}\n  {}", error.what(), stop_advice(store, study)));
    }
    log_progress(fmt::format("{} of the study {}{}; the logs are in {}.",
                             managed ? "No job"
                                     : fmt::format("Removed {} job{}", jobs, jobs == 1 ? "" : "s"),
                             study.name, managed ? " is left running" : "", display_path(logs)));
    if (study.ending.empty()) {
        log_progress("To go on: " + command_line("resume", store, study));
    }
    return exit_code::done;
}

} // namespace

int stop_command(const Options& options) {
    Store store(options.database, Store::Open::existing);
    const std::string name = load_study(store, options.study).name;
    const StudyLock lock(store.path(), name, StudyLock::IfInUse::ask_holder_to_leave);
    StudyRecord study = load_study(store, name);
    const int code = stop_study(store, study, parse_spec(study.source));
    for (const std::string& other_name : options.study.empty() ? store.study_names() : Strings{}) {
        const StudyRecord other = load_study(store, other_name);
        if (other_name != name && count_jobs(store, other, Remains::live) > 0) {
            log_note(fmt::format("the study {} has jobs too; to stop them: {}", other_name,
                                 command_line("stop", store, other)));
        }
    }
    return code;
}

} // namespace ztune
