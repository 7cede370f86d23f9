#pragma once

#include "core/trial.hpp"

namespace ztune {

struct GpuCost {
    /// Those of every run, repeats and reruns too.
    double gpu_hours = 0;
    /// An estimate of what the pruned trials would have gone on to use.
    double gpu_hours_saved = 0;
};

/// A run that has not ended counts until `now`.
GpuCost compute_gpu_cost(const std::vector<Trial>& trials, Time now);

/// Where the time of a study's jobs went, in all.
struct JobTimes {
    Duration used{};
    Duration queued{};
    /// What the jobs that started had asked their scheduler for; nothing where none says.
    std::optional<Duration> requested;
    /// The part of `used` that those jobs had.
    Duration used_of_requested{};
    /// How many jobs ran out of the time that was guessed for them, and were run again.
    int walltime_reruns = 0;
};

/// Whether the run hit a limit that `walltime: auto` had guessed, and has a rerun for that.
bool exceeded_auto_walltime(const Trial& trial, const Run& run);

/// A run that has not ended counts until `now`.
JobTimes sum_job_times(const std::vector<Trial>& trials, Time now);

} // namespace ztune
