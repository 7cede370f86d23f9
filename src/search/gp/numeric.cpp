#include "search/gp/numeric.hpp"

#include <LBFGSB.h>
#include <unsupported/Eigen/SpecialFunctions>

#include <algorithm>
#include <numbers>

namespace ztune::gp {
namespace {

/// Below this z, the exact formulas lose precision, so series in 1 / z² are used instead.
constexpr double asymptotic_below = -20;

double normal_cdf(double z) {
    return std::erfc(-z / std::numbers::sqrt2) / 2;
}

} // namespace

Indices spaced_rows(Index count, Index kept) {
    Indices rows;
    for (Index k = 0; k < kept; ++k) {
        rows.push_back(k * count / kept);
    }
    return rows;
}

std::vector<double> sorted_values(const Array& values) {
    std::vector<double> list(values.begin(), values.end());
    std::ranges::sort(list);
    return list;
}

double standard_deviation(const Array& values) {
    return std::sqrt((values - values.mean()).square().mean());
}

Vector minimize(const ValueAndGradient& objective, Vector start, double lowest, double highest,
                int calls, double tolerance) {
    Vector best = start;
    double best_value = HUGE_VAL;
    auto tracked = [&](const Vector& x, Vector& gradient) {
        const double value = calls-- > 0 ? objective(x, gradient) : HUGE_VAL;
        if (!std::isfinite(value) || !gradient.allFinite()) {
            throw std::runtime_error("no further");
        }
        if (value < best_value) {
            best_value = value;
            best = x;
        }
        return value;
    };
    LBFGSpp::LBFGSBParam<double> settings;
    settings.epsilon = tolerance;
    settings.past = 0;
    double value = 0;
    try {
        LBFGSpp::LBFGSBSolver<double>(settings).minimize(tracked, start, value,
                                                         Vector::Constant(start.size(), lowest),
                                                         Vector::Constant(start.size(), highest));
    } catch (const std::exception&) {
        return best; // The solver also throws when a line search makes no progress.
    }
    return best;
}

double log_normal_pdf(double z) {
    return (-z * z / 2) - (std::log(2 * std::numbers::pi) / 2);
}

double log_normal_cdf(double z) {
    const double w = 1 / (z * z);
    return z > asymptotic_below ? std::log(normal_cdf(z))
                                : log_normal_pdf(z) - std::log(-z) + std::log1p(w * (-1 + (3 * w)));
}

double log_standard_ei(double z) {
    const double w = 1 / (z * z);
    return z > asymptotic_below ? std::log((z * normal_cdf(z)) + std::exp(log_normal_pdf(z)))
                                : log_normal_pdf(z) + std::log(w) + std::log1p(w * (-3 + (15 * w)));
}

double normal_quantile(double share) {
    return Eigen::numext::ndtri(share);
}

double student_quantile(double share, double dof) {
    // The tail is half an incomplete beta function of x = freedom / (freedom + t²).
    double low = 0;
    double high = 1;
    for (int k = 0; k < std::numeric_limits<double>::digits; ++k) {
        const double x = (low + high) / 2;
        (Eigen::numext::betainc(dof / 2, 0.5, x) / 2 < share ? low : high) = x;
    }
    return std::sqrt((dof / high) - dof);
}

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
