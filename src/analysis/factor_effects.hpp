#pragma once

#include "search/encoded_space.hpp"

namespace ztune::gp {

/// Something other than its parameters that may move a trial's value: the trials that it bears on,
/// each with how much of it there was.
using Factor = std::vector<std::pair<std::size_t, double>>;

struct FactorEffect {
    std::size_t factor = 0;
    /// What one unit of the factor adds to a value.
    double coefficient = 0;
};

/// The factors that move the values by more than the points, a drift and the noise explain, the
/// plainest first. The trials are in the order of their starts, and their values are finite. Of two
/// factors that tell the same, the one that raises the values is named. Its time is linear in the
/// trials.
std::vector<FactorEffect> find_factor_effects(const EncodedSpace& space,
                                              const std::vector<UnitVector>& points,
                                              const std::vector<double>& values,
                                              const std::vector<Factor>& factors);

} // namespace ztune::gp
