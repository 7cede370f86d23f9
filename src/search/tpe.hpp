#pragma once

#include "search/evidence.hpp"

namespace ztune {

/// The multivariate tree-structured Parzen estimator: legal points drawn near the best trials,
/// ordered by how much likelier they are among those than among the rest. Empty until there is
/// enough history to learn from.
std::vector<Units> tpe_candidates(const Domain& domain, const Sightings& sightings, Random& random);

} // namespace ztune
