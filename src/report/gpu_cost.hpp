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

} // namespace ztune
