#pragma once

#include "search/gp/kernel.hpp"

namespace ztune::gp {

/// A basis function of the mean. Its coefficient is learned, and has a normal prior.
struct Trend {
    std::function<Array(const Matrix& points)> basis;
    double mean = 0;
    double stddev = 1;
};

using Trends = std::vector<Trend>;

/// Returns one column for each trend, scaled by the trend's standard deviation. Sets `mean` to the
/// prior mean at the points.
Matrix trend_columns(const Trends& trends, const Matrix& points, Vector& mean);

struct Prediction {
    Array mean;
    Array stddev;
};

/// A Gaussian process conditioned on observed values.
class GaussianProcess {
public:
    /// `noise` is each value's variance.
    GaussianProcess(Kernel kernel, Trends trends, const Matrix& points, const Vector& values,
                    const Vector& noise);

    [[nodiscard]] Prediction predict(const Matrix& points) const;
    [[nodiscard]] const Kernel& kernel() const { return kernel_; }

private:
    Kernel kernel_;
    Trends trends_;
    Matrix warped_points_;
    Matrix trend_columns_;
    /// The inverse of the covariance's Cholesky factor, and the values multiplied by it.
    Matrix inverse_factor_;
    Vector whitened_;
};

/// Returns the lower Cholesky factor, reading only the covariance's lower triangle. It adds as
/// little jitter to the diagonal as is needed.
Matrix cholesky_factor(Matrix covariance);
/// Inverts a lower triangular matrix.
Matrix invert_lower(const Matrix& factor);
/// Given the Cholesky factor of a covariance, returns the matrix that whitens values and removes
/// their unknown mean.
Matrix centered_whitening(const Matrix& factor);

} // namespace ztune::gp
