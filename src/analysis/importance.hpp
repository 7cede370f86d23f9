#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// Which axes a loss depends on.
struct Importances {
    /// With fewer trials nothing is told.
    static constexpr std::size_t min_trials = 8;
    /// Of more axes, only those with the plainest effects are modelled.
    static constexpr std::size_t max_axes = 16;

    /// Each axis's total effect, alone and with others, over the whole domain. They add up to 1.
    /// Empty where no effect stands out from the noise.
    std::vector<double> shares;
    /// The share of the losses' variance that the axes foretell, each trial from the others.
    double explained_variance = 0;
    /// The points that were taken for flukes, and left out.
    std::vector<std::size_t> outliers;
    /// The axes that too few points have for their own effect to be weighed.
    std::vector<std::size_t> rarely_active;
};

/// A pure function. Its time is bounded, but for a pass over the points.
Importances compute_importances(const EncodedSpace& space, const std::vector<UnitVector>& points,
                                const std::vector<double>& losses);

} // namespace ztune
