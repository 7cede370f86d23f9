#pragma once

#include "analysis/confirmation/sequential_test.hpp"
#include "spec/spec.hpp"

// Estimates of a job's noise from the trials of the search, before any trial is repeated.

namespace ztune {

/// A complete trial. Lower losses are better.
struct TrialLoss {
    const Point* point = nullptr;
    double loss = 0;
};

/// Returns a few disjoint pairs of trials that lie closest together in the space, the closest
/// first. They are chosen by their points alone, so their losses do not understate the noise.
std::vector<NeighbourPair> closest_pairs(const Spec& spec, const std::vector<TrialLoss>& trials);

/// Returns the largest power of ten, up to 1, of which every loss is a multiple.
double loss_resolution(const std::vector<TrialLoss>& trials);

/// The losses of trials that behave like repeats of the leader and of the baseline.
struct Replicates {
    Repeats leader;
    Repeats baseline;
};

/// Looks for a parameter that alone accounts for the gain: many trials share the leader's value of
/// it or the baseline's, and the two groups lie far further apart than either is wide. The trials
/// are in the order in which they began, the baseline first, and `leader` is an index into them.
std::optional<Replicates> find_replicates(const std::vector<TrialLoss>& trials, std::size_t leader);

} // namespace ztune
