#pragma once

#include "search/gp/feature_selection.hpp"

namespace ztune::gp {

/// Whether more than a fluke or two differ from the rest.
bool has_variation(const Array& losses);

struct RobustFit {
    FeatureSelectingGp model;
    /// The rows that it leaves out as far from the rest, and then as surprising.
    std::vector<Index> range_outliers;
    std::vector<Index> residual_outliers;
};

/// A `FeatureSelectingGp` would take any axis to explain an outlier. So this fits it again without
/// the losses that are far out or surprise it, and keeps the likeliest. The losses must vary.
RobustFit fit_without_outliers(const Matrix& points, const std::vector<bool>& ordered,
                               const Array& losses, Index all_axes);

} // namespace ztune::gp
