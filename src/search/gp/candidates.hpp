#pragma once

#include "search/encoded_trial.hpp"

namespace ztune {

/// Fits Gaussian processes to the trials and returns feasible points, best first. A point's score
/// is its log expected improvement, plus twice its log probability of success, minus a penalty
/// where failure is likely. `warm_start` holds the trials of other studies. Returns no points until
/// there are enough results to learn from.
std::vector<UnitVector> gp_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                      const ProximityIndex& proximity,
                                      const std::vector<EncodedTrials>& warm_start, Random& random);

} // namespace ztune
