#pragma once

#include "search/encoded_trial.hpp"
#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// How much each point, a row, is worth trying.
using Acquisition = std::function<Array(const Matrix& points)>;

/// Legal points that are not taken, the worthiest first. It looks all over the domain and around
/// the `leaders`, then climbs from the best that it found: by gradient along the ordered axes with
/// many values, and by steps along the others.
std::vector<UnitVector> optimize_acquisition(const EncodedSpace& space,
                                             const Acquisition& acquisition,
                                             const ProximityIndex& proximity,
                                             const std::vector<UnitVector>& leaders,
                                             Random& random);

} // namespace ztune::gp
