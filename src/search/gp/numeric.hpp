#pragma once

#include <Eigen/Core>

#include <functional>
#include <vector>

namespace ztune::gp {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Vector = Eigen::VectorXd;
using Array = Eigen::ArrayXd;
/// A matrix of points has one point in each row.
using Matrix = Eigen::MatrixXd;

/// Returns `kept` of the indices below `count`, evenly spaced.
Indices spaced_rows(Index count, Index kept);
inline Indices all_rows(Index count) {
    return spaced_rows(count, count);
}

std::vector<double> sorted_values(const Array& values);
double standard_deviation(const Array& values);

/// Returns a function's value at `x`, and writes its gradient there.
using ValueAndGradient = std::function<double(const Vector& x, Vector& gradient)>;

/// Minimizes by L-BFGS-B within the bounds, and returns the best point that it evaluated in at most
/// `calls` calls. It stops sooner once it has converged to `tolerance`.
Vector minimize(const ValueAndGradient& objective, Vector start, double lowest, double highest,
                int calls, double tolerance);

/// These return the log of the standard normal density, and of its distribution function.
double log_normal_pdf(double z);
double log_normal_cdf(double z);
/// Returns the log of the mean of max(0, z - x) for a standard normal x. Like `log_normal_cdf`, it
/// stays precise far into the tail.
double log_standard_ei(double z);
/// Returns the z below which this fraction of the standard normal distribution lies.
double normal_quantile(double share);
/// Returns the t above which the fraction `share` of Student's distribution lies. The fraction must
/// be below a half.
double student_quantile(double share, double dof);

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
