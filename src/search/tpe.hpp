#pragma once

#include "search/observation.hpp"
#include "search/parzen.hpp"

namespace ztune {

/// The multivariate tree-structured Parzen estimator: candidates drawn near the best trials,
/// ordered by how much likelier they are among those than among the rest. Empty until there is
/// enough history to learn from.
std::vector<Units> tpe_candidates(const Space& space, const History& history, Random& random);

} // namespace ztune
