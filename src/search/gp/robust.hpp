#pragma once

#include "search/gp/sparse.hpp"

namespace ztune::gp {

/// Whether more than a fluke or two differ from the rest.
bool varies(const Array& losses);

/// A `SparseModel` would take any axis to explain an outlier. So this fits it again without the
/// losses that are far out or surprise it, and keeps the likeliest. The losses must vary.
SparseModel robust_model(const Matrix& points, const std::vector<bool>& ordered,
                         const Array& losses, Index all_axes);

} // namespace ztune::gp
