#include "report/gpu_cost.hpp"

#include <algorithm>
#include <numeric>

namespace ztune {
namespace {

/// How long a pruned run would have taken, from the times of the complete ones in ascending order:
/// the mean of those that took longer than it had run.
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

} // namespace ztune
