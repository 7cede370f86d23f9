#pragma once

#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// Ways to put losses on a scale that a Gaussian process fits. All keep their order.
struct OutputWarps {
    /// A column for each way, with mean 0 and deviation 1.
    Matrix values;
    /// The log of each way's prior weight times its Jacobian, which makes their fits comparable.
    Vector log_weights;
};

OutputWarps output_warps(const Array& losses);

/// Each value's rank as a share, in (0, 1); equal values have the same.
Array rank_quantiles(const Array& values);

} // namespace ztune::gp
