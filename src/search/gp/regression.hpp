#pragma once

#include "search/gp/fit.hpp"

namespace ztune::gp {

/// Returns the prior for values with a standard deviation of 1 on axes of length 1.
KernelPrior regression_prior(const EncodedSpace& space);

/// A Gaussian process fitted to a number that trials measure, where lower is better.
class Regression {
public:
    /// The space must outlive the model. `trends` are shapes that the number probably follows.
    /// `stddevs` may be empty, or give the standard deviation of each value that is only a
    /// prediction.
    Regression(const EncodedSpace& space, Matrix points, Array values, Trends trends = {},
               const Array& stddevs = {});

    /// Adds running trials as if they had returned the predicted mean, so that little improvement
    /// is expected near them.
    void add_pending(const Matrix& points);

    /// Predicts on the warped scale, where the observed values have mean 0 and variance 1.
    [[nodiscard]] Array mean(const Matrix& points) const { return process_.predict(points).mean; }
    /// `target` is on the warped scale.
    [[nodiscard]] Array log_expected_improvement(double target, const Matrix& points) const;
    /// `limit` is on the original scale.
    [[nodiscard]] Array log_probability_below(double limit, const Matrix& points) const;

private:
    /// Also sets `warped_` and `noise_`.
    GaussianProcess fit(const EncodedSpace& space);

    Matrix points_;
    Array values_;
    Array stddevs_;
    Trends trends_;
    Vector warped_;
    Vector noise_;
    GaussianProcess process_;
};

} // namespace ztune::gp
