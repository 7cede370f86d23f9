#pragma once

#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// The squared gaps between places on one axis. Unordered choices are either the same or not.
Array squared_gaps(const Array& units, double unit, bool ordered);

/// A Gaussian process on only those axes for which the losses give evidence, and on the scale of
/// the losses that fits best. The evidence holds however the points were chosen.
class FeatureSelectingGp {
public:
    /// The axes, which are the columns of `points`, were picked from `all_axes`. The losses must
    /// differ, and their range be finite.
    FeatureSelectingGp(Matrix points, std::vector<bool> ordered, const Array& losses,
                       Index all_axes);

    /// False also where the losses are explained about as well without it, as by another axis.
    [[nodiscard]] bool is_relevant(Index axis) const { return relevant_[axis]; }
    /// Up to a constant, on a scale where the losses have a deviation of 1.
    [[nodiscard]] Array predict(const Matrix& points) const;
    /// The log of the losses' density, which can be compared between models.
    [[nodiscard]] double log_evidence() const { return log_evidence_; }
    /// The share of the variance that it foretells, each loss from the others.
    [[nodiscard]] double explained_variance() const { return explained_variance_; }
    /// How far each loss is from what the others foretell, in the deviations that it expects.
    [[nodiscard]] const Array& loo_z_scores() const { return loo_z_scores_; }

    /// Steps on logarithmic scales.
    struct Hyperparameters {
        /// How fast the loss changes along each axis; 0 where it does not.
        Eigen::ArrayXi levels;
        int noise = 0;
        /// How much the axes do alone, as against together.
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

/// Whether more than a fluke or two differ from the rest.
bool has_variation(const Array& losses);

struct RobustFit {
    FeatureSelectingGp model;
    /// The rows that it leaves out as far from the rest, and then as surprising.
    std::vector<Index> range_outliers;
    std::vector<Index> residual_outliers;
};

/// A `FeatureSelectingGp` would take any axis to explain an outlier. So this fits it again without
/// the losses that are far out or surprise it, and keeps the likeliest. The losses must vary.
RobustFit fit_without_outliers(const Matrix& points, const std::vector<bool>& ordered,
                               const Array& losses, Index all_axes);

} // namespace ztune::gp
