#pragma once

#include "search/encoded_trial.hpp"

namespace ztune {

/// The multivariate tree-structured Parzen estimator: legal points drawn near the best trials,
/// ordered by how much likelier they are among those than among the rest. Empty until there is
/// enough history to learn from.
std::vector<UnitVector> tpe_candidates(const EncodedSpace& domain, const EncodedTrials& sightings,
                                       Random& random);

} // namespace ztune
