#pragma once

#include "search/gp/sparse.hpp"

namespace ztune::gp {

/// Whether more than a fluke or two differ from the rest.
bool varies(const Array& losses);

struct RobustModel {
    SparseModel model;
    /// The rows that it leaves out as far from the rest, and then as surprising.
    std::vector<Index> far;
    std::vector<Index> surprising;
};

/// A `SparseModel` would take any axis to explain an outlier. So this fits it again without the
/// losses that are far out or surprise it, and keeps the likeliest. The losses must vary.
RobustModel robust_model(const Matrix& points, const std::vector<bool>& ordered,
                         const Array& losses, Index all_axes);

} // namespace ztune::gp
