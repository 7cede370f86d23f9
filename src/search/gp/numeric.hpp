#pragma once

#include <Eigen/Core>

#include <functional>
#include <vector>

namespace ztune::gp {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Vector = Eigen::VectorXd;
using Array = Eigen::ArrayXd;
/// Points are rows.
using Matrix = Eigen::MatrixXd;

/// Returns `kept` of the indices below `count`, evenly spaced.
Indices spaced_rows(Index count, Index kept);
inline Indices all_rows(Index count) {
    return spaced_rows(count, count);
}

std::vector<double> sorted_values(const Array& values);

/// Returns the value at a place, and writes the gradient there.
using ValueAndGradient = std::function<double(const Vector& x, Vector& gradient)>;

/// The lowest place that L-BFGS-B sees within the bounds, in at most `calls` calls. It stops
/// sooner when steps gain less than `tolerance`.
Vector minimize(const ValueAndGradient& objective, Vector start, double lowest, double highest,
                int calls, double tolerance);

/// The log of the standard normal distribution's density, and of its mass below `z`.
double log_normal_pdf(double z);
double log_normal_cdf(double z);
/// The log of the mean of max(0, z - x) for a standard normal x. Like `log_mass` it keeps its
/// precision far into the tail.
double log_standard_ei(double z);
/// The z below which this share of the mass lies.
double normal_quantile(double share);

} // namespace ztune::gp
