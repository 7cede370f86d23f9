#pragma once

#include "search/gp/gaussian_process.hpp"

namespace ztune::gp {

/// A model of where trials fail: a hidden margin, which is mostly a sum of slopes along a few
/// axes, and above 0 where they succeed. It is learned by expectation propagation, together with
/// the share of failures that have nothing to do with their place. Its chances leave those out.
class FailureClassifier {
public:
    /// The domain must outlive this. `signs` has 1 for a success and -1 for a failure.
    FailureClassifier(const EncodedSpace& space, const Matrix& points, const Array& signs);

    [[nodiscard]] Array log_success_probability(const Matrix& points) const;

private:
    GaussianProcess latent_;
};

} // namespace ztune::gp
