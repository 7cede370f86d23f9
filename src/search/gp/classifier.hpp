#pragma once

#include "search/gp/gaussian_process.hpp"

namespace ztune::gp {

/// A Gaussian process classifier that predicts where trials fail. Its latent function is positive
/// where trials succeed, and is mostly a sum of slopes along a few axes. It is fitted by
/// expectation propagation, together with the fraction of failures that do not depend on the point.
/// The predicted probabilities leave those flaky failures out.
class FailureClassifier {
public:
    /// The space must outlive the classifier. `signs` has 1 for a success and -1 for a failure.
    FailureClassifier(const EncodedSpace& space, const Matrix& points, const Array& signs);

    [[nodiscard]] Array log_success_probability(const Matrix& points) const;

private:
    GaussianProcess latent_;
};

} // namespace ztune::gp
