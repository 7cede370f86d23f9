#pragma once

#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// Alternative transformations of the losses, one of which may suit a Gaussian process. All of them
/// preserve the order.
struct OutputWarps {
    /// One column for each warp, with mean 0 and variance 1.
    Matrix values;
    /// The log of each warp's prior weight times its Jacobian, which makes the fits comparable.
    Vector log_weights;
};

OutputWarps output_warps(const Array& losses);

/// Returns each value's rank as a fraction in (0, 1). Equal values get equal ranks.
Array rank_quantiles(const Array& values);

} // namespace ztune::gp
