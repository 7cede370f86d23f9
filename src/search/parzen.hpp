#pragma once

#include "search/domain.hpp"

namespace ztune {

/// A density over the space: one kernel at each point, spanning all the parameters together so
/// that it keeps how they interact, and one uniform kernel. A kernel is uniform along the
/// axes that its point lacks.
class Parzen {
public:
    /// The weights are above zero; the uniform kernel gets their mean.
    Parzen(const Space& space, std::vector<Units> points, std::vector<double> weights);

    [[nodiscard]] Units sample(Random& random) const;
    [[nodiscard]] double log_density(const Units& units) const;

private:
    struct Axis {
        /// How many choices an unordered parameter has; 0 for an ordered one.
        double choices = 0;
        /// An ordered kernel's standard deviation, or an unordered one's share of uniform.
        double spread = 0;
    };

    std::vector<Axis> axes_;
    std::vector<Units> points_;
    /// They sum to 1, with the uniform kernel's last.
    std::vector<double> weights_;
    /// The log of each point's weight, over its kernel's mass inside the space.
    std::vector<double> log_scales_;
};

} // namespace ztune
