#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// A density over the space: one kernel at each point, spanning all the parameters together so
/// that it keeps how they interact, and one uniform kernel. A kernel is uniform along the
/// axes that its point lacks.
class ParzenEstimator {
public:
    /// The weights are above zero; the uniform kernel gets their mean.
    ParzenEstimator(const SearchSpace& space, std::vector<UnitVector> points,
                    std::vector<double> weights);

    [[nodiscard]] UnitVector sample(Random& random) const;
    [[nodiscard]] double log_density(const UnitVector& units) const;

private:
    struct Axis {
        /// How many choices an unordered parameter has; 0 for an ordered one.
        double choices = 0;
        /// An ordered kernel's standard deviation, or an unordered one's share of uniform.
        double bandwidth = 0;
    };

    std::vector<Axis> axes_;
    std::vector<UnitVector> points_;
    /// They sum to 1, with the uniform kernel's last.
    std::vector<double> weights_;
    /// The log of each point's weight, over its kernel's mass inside the space.
    std::vector<double> log_scales_;
};

} // namespace ztune
