#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// Which axes a loss depends on.
struct Importances {
    /// With fewer trials, no importances are computed.
    static constexpr std::size_t min_trials = 8;
    /// If there are more axes, only the ones with the clearest effects are modelled.
    static constexpr std::size_t max_axes = 16;

    /// Each axis's total effect over the whole space, including its interactions. The shares add up
    /// to 1. There are none if no effect stands out from the noise.
    std::vector<double> shares;
    /// The fraction of the losses' variance that leave-one-out predictions explain.
    double explained_variance = 0;
    /// The indices of the points that were left out as outliers.
    std::vector<std::size_t> outliers;
    /// The axes that are active in too few points for their effect to be estimated.
    std::vector<std::size_t> rarely_active;
};

/// The result depends only on the arguments. The time is bounded, apart from a linear pass over the
/// points.
Importances compute_importances(const EncodedSpace& space, const std::vector<UnitVector>& points,
                                const std::vector<double>& losses);

} // namespace ztune
