#pragma once

#include "search/gp/fit.hpp"

namespace ztune::gp {

/// Typical settings and their spread, for values of deviation 1 on axes of length 1.
KernelPrior regression_prior(const EncodedSpace& space);

/// A model of a number that trials measure, where lower is better.
class Regression {
public:
    /// The domain must outlive this. `hints` are shapes that the number probably follows.
    /// `doubts`, unless empty, has the standard deviation of each value that is only an estimate.
    Regression(const EncodedSpace& space, Matrix points, Array values, Trends trends = {},
               const Array& stddevs = {});

    /// From now on it takes these points to have given just what it predicts for them, so that
    /// there is little to gain near them.
    void add_pending(const Matrix& points);

    /// On the model's own scale, where the values seen have mean 0 and deviation 1.
    [[nodiscard]] Array mean(const Matrix& points) const { return process_.predict(points).mean; }
    /// The log of the expected gain on `target`, which is on that scale.
    [[nodiscard]] Array log_expected_improvement(double target, const Matrix& points) const;
    /// The log of the chance that the number is at most `limit`.
    [[nodiscard]] Array log_probability_below(double limit, const Matrix& points) const;

private:
    /// Sets `scaled_` and `noise_` too.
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
