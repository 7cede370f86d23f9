#pragma once

#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// Returns the squared distances from `unit` along one axis. Unordered choices are either equal or
/// not.
Array squared_gaps(const Array& units, double unit, bool ordered);

/// A Gaussian process that uses only the axes for which the losses give evidence, and the output
/// warp that fits best. The evidence is valid however the points were sampled.
class FeatureSelectingGp {
public:
    /// The columns of `points` were picked from a total of `all_axes` axes. The losses must not all
    /// be equal, and their range must be finite.
    FeatureSelectingGp(Matrix points, std::vector<bool> ordered, const Array& losses,
                       Index all_axes);

    /// Returns false if the losses are explained about as well without the axis, for example by
    /// another axis.
    [[nodiscard]] bool is_relevant(Index axis) const { return relevant_[axis]; }
    /// Predicts up to a constant, on a scale where the losses have a variance of 1.
    [[nodiscard]] Array predict(const Matrix& points) const;
    /// Returns the log density of the losses, which can be compared between models.
    [[nodiscard]] double log_evidence() const { return log_evidence_; }
    /// Returns the fraction of the variance that leave-one-out predictions explain.
    [[nodiscard]] double explained_variance() const { return explained_variance_; }
    /// Returns each loss's leave-one-out error, in predicted standard deviations.
    [[nodiscard]] const Array& loo_z_scores() const { return loo_z_scores_; }

    /// Each hyperparameter is a whole number of steps on a logarithmic scale.
    struct Hyperparameters {
        /// How fast the loss changes along each axis, or 0 for an unused axis.
        Eigen::ArrayXi levels;
        int noise = 0;
        /// The weight of the additive terms, relative to the joint term.
        int additive = 0;
    };

private:
    Matrix points_;
    std::vector<bool> ordered_;
    Hyperparameters settings_;
    Eigen::ArrayX<bool> relevant_;
    Vector weights_;
    double log_evidence_ = 0;
    double explained_variance_ = 0;
    Array loo_z_scores_;
};

/// Returns whether more than two losses differ from the most common one.
bool has_variation(const Array& losses);

struct RobustFit {
    FeatureSelectingGp model;
    /// The rows that were left out for lying far from the other losses, and for being predicted
    /// badly.
    std::vector<Index> range_outliers;
    std::vector<Index> residual_outliers;
};

/// A `FeatureSelectingGp` would use any axis to explain an outlier. This function therefore refits
/// without the outliers, and returns the most likely fit. `has_variation(losses)` must hold.
RobustFit fit_without_outliers(const Matrix& points, const std::vector<bool>& ordered,
                               const Array& losses, Index all_axes);

} // namespace ztune::gp
