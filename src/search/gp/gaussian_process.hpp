#pragma once

#include "search/gp/kernel.hpp"

namespace ztune::gp {

/// A shape that the values are expected to follow, by a factor that is learned.
struct Trend {
    std::function<Array(const Matrix& points)> basis;
    double mean = 0;
    double stddev = 1;
};

using Trends = std::vector<Trend>;

/// A column for each trend, scaled by its deviation; `mean` gets what they add up to at first.
Matrix trend_columns(const Trends& trends, const Matrix& points, Vector& mean);

struct Prediction {
    Array mean;
    Array stddev;
};

/// A Gaussian process that has seen some values.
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
    /// The covariance's Cholesky factor, and the values solved against it.
    Matrix inverse_factor_;
    Vector whitened_;
};

/// The lower Cholesky factor of a lower triangle, with the least further noise that allows one.
Matrix cholesky_factor(Matrix covariance);
/// The inverse of such a factor.
Matrix invert_lower(const Matrix& factor);
/// Given the Cholesky factor of a covariance, returns the matrix that whitens values and removes
/// their unknown mean.
Matrix centered_whitening(const Matrix& factor);

} // namespace ztune::gp
