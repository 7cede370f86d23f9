#pragma once

#include "search/gain.hpp"

namespace ztune {

/// The losses that were measured at one point.
struct Measurements {
    /// The loss of the run that the search made. It shows how noisy the job is, but it never counts
    /// towards the mean, because the leader was chosen for having been lucky in that run.
    double first = 0;
    Repeats repeats;
};

/// The losses of two trials whose points lie close together. On average they differ by at least
/// as much as two runs of one point do.
using NeighbourPair = std::pair<double, double>;

/// One analysis of a group-sequential test of whether the leader is better than the baseline.
struct TestResult {
    /// Nothing until both have a repeat.
    std::optional<Gain> gain;
    /// The gain is real, or further repeats are unlikely to show that it is.
    bool decided = false;
};

/// Whether the test is analysed once this many repeats of the two points together have run.
bool is_analysed_after(int repeats);

/// `resolution` is the step between the values that the job can print, such as 1 for whole seconds.
TestResult test_gain(const Measurements& leader, const Measurements& baseline,
                     const std::vector<NeighbourPair>& neighbours, double resolution);

} // namespace ztune
