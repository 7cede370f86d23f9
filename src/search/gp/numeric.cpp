#include "search/gp/numeric.hpp"

#include "search/gp/student_t.hpp"

#include <LBFGSB.h>
#include <unsupported/Eigen/SpecialFunctions>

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

} // namespace ztune::gp
