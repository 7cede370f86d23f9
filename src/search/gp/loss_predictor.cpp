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

/// What is known of a run at the step.
struct CurveFeatures {
    UnitVector units;
    double loss = 0;
    /// How far it fell in the second half of those steps.
    double drop = 0;
};

CurveFeatures curve_features(const EncodedSpace& domain, const Observation& seen,
                             std::int64_t step) {
    const double level = smoothed_loss(seen.curve, step).value_or(0);
    const auto after = std::ranges::upper_bound(seen.curve, step / 2, {}, &IntermediateValue::step);
    const double halfway = after == seen.curve.begin()
                               ? level
                               : smoothed_loss(seen.curve, (after - 1)->step).value_or(level);
    return {domain.encode(seen.point), level, std::isfinite(halfway) ? halfway - level : 0};
}

/// A Gaussian process over a run's end: linear in its level and its drop, as they differ from the
/// best trial's, plus a surprise that is alike at nearby places. Its unit is the descent that a
/// typical run still has before it.
class FinalLossModel {
public:
    /// `ends` are measured, the best first.
    FinalLossModel(const EncodedSpace& domain, const std::vector<const Observation*>& ends,
                   std::int64_t step)
        : space_(&domain), step_(step), best_(ends[0]->loss) {
        std::vector<double> descents;
        for (const Observation* const seen : ends) {
            features_.push_back(curve_features(domain, *seen, step));
            descents.push_back(std::abs(features_.back().loss - seen->loss));
        }
        scale_ = std::max({median_of(descents), 1e-6 * std::abs(best_), 1e-100});
        fit(ends);
    }

    LossPrediction operator()(const Observation& seen) const {
        const CurveFeatures start = curve_features(*space_, seen, step_);
        Vector cross(features_.size());
        std::ranges::transform(features_, cross.begin(), [&](const CurveFeatures& other) {
            return linear_kernel(start, other) +
                   (residual_variance_ * residual_kernel(start, other));
        });
        const Vector solved = factor_ * cross;
        const double variance =
            linear_kernel(start, start) +
            (residual_variance_ * (residual_kernel(start, start) + noise_fraction)) -
            solved.squaredNorm();
        return {prior_mean(start) + (scale_ * solved.dot(whitened_)),
                scale_ * std::sqrt(std::max(variance, 0.0))};
    }

private:
    /// The share of a surprise that is a run's own.
    static constexpr double noise_fraction = 0.3;

    /// Before any evidence, half of a lead lasts, and a run that still falls will fall further.
    [[nodiscard]] double prior_mean(const CurveFeatures& start) const {
        return best_ + (0.5 * (start.loss - features_[0].loss)) -
               (0.3 * (start.drop - features_[0].drop));
    }

    [[nodiscard]] double linear_kernel(const CurveFeatures& a, const CurveFeatures& b) const {
        const auto term = [&](double CurveFeatures::* part, double deviation) {
            const double origin = features_[0].*part;
            return (deviation * (a.*part - origin) / scale_) *
                   (deviation * (b.*part - origin) / scale_);
        };
        return term(&CurveFeatures::loss, 0.4) + term(&CurveFeatures::drop, 0.7);
    }

    [[nodiscard]] double residual_kernel(const CurveFeatures& a, const CurveFeatures& b) const {
        constexpr double common = 10;
        const double distance =
            squared_distance(*space_, a.units, b.units) / static_cast<double>(space_->size());
        return common + ((1 - noise_fraction) * std::exp(-6 * distance));
    }

    /// Takes the likeliest size of the surprises, which is thought at first to be half the unit.
    void fit(const std::vector<const Observation*>& ends) {
        const Index count = std::ssize(ends);
        Matrix lines(count, count);
        Matrix places(count, count);
        Vector values(count);
        for (Index i = 0; const CurveFeatures& start : features_) {
            for (Index j = 0; const CurveFeatures& other : features_) {
                lines(i, j) = linear_kernel(start, other);
                places(i, j++) = residual_kernel(start, other);
            }
            const double loss = ends[static_cast<std::size_t>(i)]->loss;
            // The poor trials need not fit as closely.
            lines(i, i) += std::pow(0.1 * (loss - best_) / scale_, 2);
            places(i, i) += noise_fraction;
            values[i++] = (loss - prior_mean(start)) / scale_;
        }
        double highest = -HUGE_VAL;
        for (int notch = -12; notch <= 6; ++notch) {
            const double size = 0.5 * std::exp(notch / 2.0);
            Matrix factor = gp::invert_lower(gp::cholesky_factor(lines + (size * size * places)));
            Vector whitened = factor * values;
            // The common part's width should not count against a size, hence the log.
            const double likelihood = factor.diagonal().array().log().sum() + std::log(size) -
                                      (whitened.squaredNorm() / 2) - (notch * notch / 4.0);
            if (likelihood > highest || factor_.size() == 0) {
                highest = likelihood;
                residual_variance_ = size * size;
                factor_ = std::move(factor);
                whitened_ = std::move(whitened);
            }
        }
    }

    const EncodedSpace* space_;
    std::int64_t step_;
    double best_;
    double scale_ = 1;
    std::vector<CurveFeatures> features_;
    /// A variance.
    double residual_variance_ = 0;
    /// The inverse of the covariance's Cholesky factor, and the values solved against it.
    Matrix factor_;
    Vector whitened_;
};

} // namespace

LossPredictor fit_loss_predictor(const EncodedSpace& domain, const History& history,
                                 std::int64_t step) {
    std::vector<const Observation*> ends;
    for (const Observation& seen : history) {
        if (seen.outcome == Observation::Outcome::complete &&
            std::isfinite(smoothed_loss(seen.curve, step).value_or(HUGE_VAL))) {
            ends.push_back(&seen);
        }
    }
    std::ranges::stable_sort(ends, {}, &Observation::loss);
    ends.resize(std::min(ends.size(), max_forecast_trials));
    return ends.empty() ? LossPredictor() : FinalLossModel(domain, ends, step);
}

} // namespace ztune
