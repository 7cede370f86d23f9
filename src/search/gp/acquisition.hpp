#pragma once

#include "search/encoded_trial.hpp"
#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// An acquisition function. It scores each point (one in each row), and higher is better.
using Acquisition = std::function<Array(const Matrix& points)>;

/// Returns feasible points that are not too close to a trial, with the highest score first. It
/// samples the whole space and the neighbourhoods of the `leaders`. It then improves the best
/// samples, by gradient ascent along ordered axes with many values, and by single steps along the
/// other axes.
std::vector<UnitVector> optimize_acquisition(const EncodedSpace& space,
                                             const Acquisition& acquisition,
                                             const ProximityIndex& proximity,
                                             const std::vector<UnitVector>& leaders,
                                             Random& random);

} // namespace ztune::gp
