#pragma once

#include "search/encoded_trial.hpp"

namespace ztune {

/// Legal points by their expected improvement times their chance of success, the best first, from
/// Gaussian processes fitted to the trials. Each of `earlier` is the trials of another study.
/// Empty until there is enough to learn from.
std::vector<UnitVector> gp_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                      const ProximityIndex& proximity,
                                      const std::vector<EncodedTrials>& warm_start, Random& random);

} // namespace ztune
