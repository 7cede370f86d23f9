#include "search/gp/loss_predictor.hpp"

#include "search/curves.hpp"
#include "search/encoded_trial.hpp"
#include "search/gp/gaussian_process.hpp"

namespace ztune {
namespace {

using gp::Index;
using gp::Matrix;
using gp::Vector;

constexpr std::size_t max_forecast_trials = 30;

/// What is known about a run at the predictor's step.
struct CurveFeatures {
    UnitVector units;
    double loss = 0;
    /// How far the loss fell in the second half of the steps so far.
    double drop = 0;
};

CurveFeatures curve_features(const EncodedSpace& space, const Observation& observation,
                             std::int64_t step) {
    const double current = smoothed_loss(observation.curve, step).value_or(0);
    const auto after =
        std::ranges::upper_bound(observation.curve, step / 2, {}, &IntermediateValue::step);
    const double halfway =
        after == observation.curve.begin()
            ? current
            : smoothed_loss(observation.curve, (after - 1)->step).value_or(current);
    return {space.encode(observation.point), current,
            std::isfinite(halfway) ? halfway - current : 0};
}

/// A Gaussian process for a run's final loss. It is linear in how the run's current loss and drop
/// differ from the best trial's, plus a residual that is similar at nearby points. Losses are
/// measured in units of a typical run's remaining descent.
class FinalLossModel {
public:
    /// `complete` holds the trials to learn from, best first.
    FinalLossModel(const EncodedSpace& space, const std::vector<const Observation*>& complete,
                   std::int64_t step)
        : space_(&space), step_(step), best_(complete[0]->loss) {
        std::vector<double> descents;
        for (const Observation* const observation : complete) {
            features_.push_back(curve_features(space, *observation, step));
            descents.push_back(std::abs(features_.back().loss - observation->loss));
        }
        scale_ = std::max({median_of(descents), 1e-6 * std::abs(best_), 1e-100});
        fit(complete);
    }

    LossPrediction operator()(const Observation& observation) const {
        const CurveFeatures features = curve_features(*space_, observation, step_);
        Vector cross(features_.size());
        std::ranges::transform(features_, cross.begin(), [&](const CurveFeatures& other) {
            return linear_kernel(features, other) +
                   (residual_variance_ * residual_kernel(features, other));
        });
        const Vector solved = inverse_factor_ * cross;
        const double variance =
            linear_kernel(features, features) +
            (residual_variance_ * (residual_kernel(features, features) + noise_fraction)) -
            solved.squaredNorm();
        return {prior_mean(features) + (scale_ * solved.dot(whitened_)),
                scale_ * std::sqrt(std::max(variance, 0.0))};
    }

private:
    /// The fraction of the residual variance that is independent noise.
    static constexpr double noise_fraction = 0.3;

    /// The prior assumes that half of the gap to the best trial remains, and that a falling loss
    /// will fall further.
    [[nodiscard]] double prior_mean(const CurveFeatures& features) const {
        return best_ + (0.5 * (features.loss - features_[0].loss)) -
               (0.3 * (features.drop - features_[0].drop));
    }

    [[nodiscard]] double linear_kernel(const CurveFeatures& a, const CurveFeatures& b) const {
        const auto term = [&](double CurveFeatures::* part, double stddev) {
            const double origin = features_[0].*part;
            return (stddev * (a.*part - origin) / scale_) * (stddev * (b.*part - origin) / scale_);
        };
        return term(&CurveFeatures::loss, 0.4) + term(&CurveFeatures::drop, 0.7);
    }

    [[nodiscard]] double residual_kernel(const CurveFeatures& a, const CurveFeatures& b) const {
        constexpr double common = 10;
        const double distance =
            squared_distance(*space_, a.units, b.units) / static_cast<double>(space_->size());
        return common + ((1 - noise_fraction) * std::exp(-6 * distance));
    }

    /// Chooses the most probable standard deviation of the residuals. Its prior is centered on half
    /// a unit.
    void fit(const std::vector<const Observation*>& complete) {
        const Index count = std::ssize(complete);
        Matrix linear(count, count);
        Matrix residual(count, count);
        Vector values(count);
        for (Index i = 0; const CurveFeatures& features : features_) {
            for (Index j = 0; const CurveFeatures& other : features_) {
                linear(i, j) = linear_kernel(features, other);
                residual(i, j++) = residual_kernel(features, other);
            }
            const double loss = complete[static_cast<std::size_t>(i)]->loss;
            // Trials with a poor final loss get more noise, because they need not fit as closely.
            linear(i, i) += std::pow(0.1 * (loss - best_) / scale_, 2);
            residual(i, i) += noise_fraction;
            values[i++] = (loss - prior_mean(features)) / scale_;
        }
        double highest = -HUGE_VAL;
        for (int notch = -12; notch <= 6; ++notch) {
            const double size = 0.5 * std::exp(notch / 2.0);
            Matrix factor =
                gp::invert_lower(gp::cholesky_factor(linear + (size * size * residual)));
            Vector whitened = factor * values;
            // Adding log(size) keeps the kernel's large constant term from penalizing a larger
            // size.
            const double likelihood = factor.diagonal().array().log().sum() + std::log(size) -
                                      (whitened.squaredNorm() / 2) - (notch * notch / 4.0);
            if (likelihood > highest || inverse_factor_.size() == 0) {
                highest = likelihood;
                residual_variance_ = size * size;
                inverse_factor_ = std::move(factor);
                whitened_ = std::move(whitened);
            }
        }
    }

    const EncodedSpace* space_;
    std::int64_t step_;
    double best_;
    double scale_ = 1;
    std::vector<CurveFeatures> features_;
    double residual_variance_ = 0;
    /// The inverse of the covariance's Cholesky factor, and the values multiplied by it.
    Matrix inverse_factor_;
    Vector whitened_;
};

} // namespace

LossPredictor fit_loss_predictor(const EncodedSpace& space, const History& history,
                                 std::int64_t step) {
    std::vector<const Observation*> complete;
    for (const Observation& observation : history) {
        if (observation.outcome == Outcome::complete &&
            std::isfinite(smoothed_loss(observation.curve, step).value_or(HUGE_VAL))) {
            complete.push_back(&observation);
        }
    }
    std::ranges::stable_sort(complete, {}, &Observation::loss);
    complete.resize(std::min(complete.size(), max_forecast_trials));
    return complete.empty() ? LossPredictor() : FinalLossModel(space, complete, step);
}

} // namespace ztune
