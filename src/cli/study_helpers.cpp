#include "cli/study_helpers.hpp"

#include "cli/advice.hpp"
#include "io/log.hpp"
#include "platform/platform.hpp"
#include "report/live/live_text.hpp"
#include "study/job_cancellation.hpp"
#include "study/late_log_sync.hpp"

namespace ztune {

std::unique_ptr<Backend> open_study_backend(const Store& store, const StudyRecord& study,
                                            const Spec& spec) {
    return spec.platform->open_backend(spec, study.base, study.id, jobs_folder(store.path()));
}

Study::Listener make_progress_listener(const Spec& spec, const fs::path& logs) {
    return [&spec, logs, earlier_best = std::optional<double>()](const Trial& trial, const Run& run,
                                                                 const Trial* best) mutable {
        log_progress(progress_line(spec, trial, run, best, earlier_best, logs));
        earlier_best = best != nullptr ? best->run().value : std::nullopt;
        if (run.failure && run.failure->reason == FailureReason::no_match && !spec.objective.exec) {
            log_note("to mend the objective, try it with 'ztune check SPEC --log FILE'; then "
                     "'ztune rescore SPEC' reads the saved logs again");
        }
    };
}

void force_cancel_jobs(const std::string& obstacle, const Store& store, const StudyRecord& study,
                       const Spec& spec, const std::function<bool()>& leave) {
    log_warning(obstacle + "; the jobs are cancelled without saving their logs");
    try {
        const auto backend = open_study_backend(store, study, spec);
        const CancelResult jobs =
            cancel_without_saving(store, study, *backend, current_time, leave);
        if (!jobs.remaining.empty()) {
            throw Unavailable("these jobs are not gone: " + join(jobs.remaining, ", "));
        }
        if (!cancel_duplicates(store, study, *backend, current_time, leave)) {
            throw Unavailable("the search for surplus jobs was interrupted");
        }
    } catch (const std::runtime_error& error) {
        throw Unavailable(fmt::format("{}\n  {}", error.what(), stop_advice(store, study)));
    }
    log_advice(fmt::format("No job of the study {} is left running. Once its files can be written "
                           "again, to go on: {}",
                           study.name, study_command_line("resume", store, study)));
}

} // namespace ztune
