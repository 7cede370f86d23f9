#pragma once

#include "analysis/confirmation/gain.hpp"

namespace ztune {

/// The losses that were measured at one point.
struct PointLosses {
    /// The loss of the run that the search made. It shows how noisy the job is, but it never counts
    /// towards the mean, because the leader was chosen for having been lucky in that run.
    double search_loss = 0;
    Repeats repeats;
};

/// The losses of two trials whose points lie close together. On average they differ by at least
/// as much as two runs of one point do.
using NeighbourPair = std::pair<double, double>;

/// One analysis of a group-sequential test of whether the leader is better than the baseline.
struct GainTestResult {
    /// Empty until both points have a repeat.
    std::optional<Gain> gain;
    /// The gain is real, or further repeats are unlikely to show that it is.
    bool decided = false;
};

/// Returns whether the test is analysed once the two points together have this many repeats.
bool is_analysis_due(int repeats);

/// `resolution` is the step between the values that the job can print, such as 1 for whole seconds.
GainTestResult test_gain(const PointLosses& leader, const PointLosses& baseline,
                         const std::vector<NeighbourPair>& neighbours, double resolution);

} // namespace ztune
