#pragma once

#include "search/encoded_trial.hpp"

namespace ztune {

/// Fits Gaussian processes to the trials and returns feasible points, best first. A point's score
/// is its expected improvement times its probability of success. `warm_start` holds the trials of
/// other studies. Returns no points until there are enough results to learn from.
std::vector<UnitVector> gp_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                      const ProximityIndex& proximity,
                                      const std::vector<EncodedTrials>& warm_start, Random& random);

} // namespace ztune
