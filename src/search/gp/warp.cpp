#include "search/gp/warp.hpp"

#include <algorithm>

namespace ztune::gp {

Array rank_quantiles(const Array& values) {
    const std::vector<double> list = sorted_values(values);
    return values.unaryExpr([&](double value) {
        const auto [from, to] = std::ranges::equal_range(list, value);
        return static_cast<double>((from - list.begin()) + (to - list.begin())) /
               static_cast<double>(2 * list.size());
    });
}

OutputWarps output_warps(const Array& losses) {
    const Index count = losses.size();
    // The losses are halved so that no difference overflows.
    const Array above = (losses / 2) - (losses.minCoeff() / 2);
    std::vector<double> list = sorted_values(above);
    std::erase(list, 0.0);
    if (list.empty()) {
        return {Matrix::Zero(count, 1), Vector::Zero(1)};
    }
    const double typical = list[(list.size() - 1) / 2];
    const Array u = (above / typical).min(1e100);

    OutputWarps warps{Matrix(count, 0), Vector(0)};
    const auto add = [&](const Array& values, const Array& log_slopes, double log_prior) {
        const Array centred = values - values.mean();
        const double stddev = std::sqrt(centred.square().mean());
        const Index k = warps.values.cols();
        warps.values.conservativeResize(count, k + 1);
        warps.log_weights.conservativeResize(k + 1);
        warps.values.col(k) = centred / stddev;
        // The best value's slope is left out, because the other values are measured from it.
        warps.log_weights[k] = log_prior + (u > 0).select(log_slopes - std::log(stddev), 0.0).sum();
    };
    // These warps range from nearly linear to logarithmic, for losses with a long tail of poor
    // ones.
    for (const double power : {-4, -3, -2, -1, 0, 1, 2, 3}) {
        const double squeeze = std::exp(power);
        add((squeeze * u).log1p() / squeeze, -(squeeze * u).log1p(), -power * power / 5);
    }
    // These warps are bounded, for losses that jump suddenly.
    for (const double squeeze : {0.1, 0.4, 1.5}) {
        add(u / (1 + (squeeze * u)), -2 * (squeeze * u).log1p(), 0);
    }
    // These warps are convex, for losses that are mostly near a ceiling.
    for (const double headroom : {1.0, 0.2, 0.04}) {
        const Array below = (u.maxCoeff() * (1 + headroom)) - u;
        add(-below.log(), -below.log(), -1);
    }
    return warps;
}

} // namespace ztune::gp
