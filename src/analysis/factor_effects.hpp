#pragma once

#include "search/encoded_space.hpp"

namespace ztune::gp {

/// Something other than the parameters that may change a trial's value. It lists the affected
/// trials, each with the amount of the factor.
using Factor = std::vector<std::pair<std::size_t, double>>;

struct FactorEffect {
    std::size_t factor = 0;
    /// What one unit of the factor adds to a value.
    double coefficient = 0;
};

/// Returns the factors that change the values by more than the points, a slow drift and the noise
/// explain, strongest first. The trials must be in the order in which they started, and have finite
/// values. If two factors explain the same difference, the one that raises the values is returned.
/// The time is linear in the number of trials.
std::vector<FactorEffect> find_factor_effects(const EncodedSpace& space,
                                              const std::vector<UnitVector>& points,
                                              const std::vector<double>& values,
                                              const std::vector<Factor>& factors);

} // namespace ztune::gp
