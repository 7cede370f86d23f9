#include "report/job_times.hpp"

namespace ztune {

bool exceeded_auto_walltime(const Trial& trial, const Run& run) {
    return run.resources.estimated && run.failed_by(FailureReason::timeout) &&
           &run != trial.last_attempt(run.repeat);
}

JobTimes sum_job_times(const std::vector<Trial>& trials, Time now) {
    JobTimes times;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            times.used += run.run_time(now);
            if (run.started || !run.job_id.empty()) {
                const Time until = run.started.value_or(run.finished.value_or(now));
                times.queued += std::max(until - run.submitted, Duration::zero());
            }
            if (run.started && run.resources.time) {
                times.requested = times.requested.value_or(Duration()) + *run.resources.time;
                times.used_of_requested += run.run_time(now);
            }
            times.walltime_reruns += static_cast<int>(exceeded_auto_walltime(trial, run));
        }
    }
    return times;
}

} // namespace ztune
