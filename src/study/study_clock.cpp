#include "study/study_clock.hpp"

#include "platform/platform.hpp"
#include "study/job_builder.hpp"
#include "util/clock.hpp"

namespace ztune {

void continue_study_clock(const Store& store, const StudyRecord& study, const Spec& spec) {
    Time latest;
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            const auto now =
                run.ended() ? std::nullopt
                            : spec.platform->submitter_time(jobs_folder(store.path()) / run.job);
            if (now) {
                set_current_time(*now);
                return;
            }
            latest = std::max(latest, run.submitted + run.run_time(run.submitted));
        }
    }
    // New jobs would otherwise seem to overlap the earlier ones, and cost no time.
    if (spec.budget.time && latest > current_time()) {
        set_current_time(latest);
    }
}

} // namespace ztune
