#include "report/resource_usage.hpp"

#include <algorithm>
#include <numeric>

namespace ztune {
namespace {

/// Estimates how long a pruned run would have taken, as the mean duration of the complete runs that
/// took longer than `so_far`. `complete` must be in ascending order.
double expected_full_seconds(double so_far, const std::vector<double>& complete) {
    const auto longer = std::ranges::upper_bound(complete, so_far);
    return longer == complete.end() ? so_far
                                    : std::accumulate(longer, complete.end(), 0.0) /
                                          static_cast<double>(complete.end() - longer);
}

} // namespace

GpuCost compute_gpu_cost(const std::vector<Trial>& trials, Time now) {
    GpuCost cost;
    std::vector<double> complete;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            cost.gpu_hours += run.gpu_hours(now);
        }
        if (trial.run().state == RunState::complete) {
            complete.push_back(to_seconds(trial.run().run_time(now)));
        }
    }
    std::ranges::sort(complete);
    for (const Trial& trial : trials) {
        if (const Run& run = trial.run(); run.state == RunState::pruned && run.gpus > 0) {
            const double so_far = to_seconds(run.run_time(now));
            cost.gpu_hours_saved +=
                run.gpus * (expected_full_seconds(so_far, complete) - so_far) / 3600;
        }
    }
    return cost;
}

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
