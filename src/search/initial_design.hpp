#pragma once

#include "search/encoded_trial.hpp"

namespace ztune {

/// Legal points for a study's start, the best first: the middle of the space, and after it those
/// that differ from every earlier trial along every axis.
std::vector<UnitVector> design_candidates(const EncodedSpace& domain,
                                          const EncodedTrials& sightings, Random& random);

/// Legal points that differ from this one along one ordered axis, where they lie in a wide stretch
/// that no trial has been to.
std::vector<UnitVector> exploration_probes(const EncodedSpace& domain, const UnitVector& from,
                                           const EncodedTrials& sightings, Random& random);

} // namespace ztune
