#pragma once

#include "core/trial.hpp"

namespace ztune {

struct GpuCost {
    /// The total of all runs, including repeats and reruns.
    double gpu_hours = 0;
    /// An estimate of the further GPU-hours that the pruned trials would have used.
    double gpu_hours_saved = 0;
};

/// A run that has not ended counts until `now`.
GpuCost compute_gpu_cost(const std::vector<Trial>& trials, Time now);

/// The total times of a study's jobs.
struct JobTimes {
    Duration used{};
    Duration queued{};
    /// The sum of the time limits that started jobs requested. It is empty if none is known.
    std::optional<Duration> requested;
    /// The part of `used` that belongs to the jobs counted in `requested`.
    Duration used_of_requested{};
    /// How many jobs exceeded their estimated time limit and were run again.
    int walltime_reruns = 0;
};

/// Returns whether the run exceeded a limit that `walltime: auto` estimated, and was run again.
bool exceeded_auto_walltime(const Trial& trial, const Run& run);

/// A run that has not ended counts until `now`.
JobTimes sum_job_times(const std::vector<Trial>& trials, Time now);

} // namespace ztune
