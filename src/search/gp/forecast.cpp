#include "search/gp/forecast.hpp"

#include "search/curves.hpp"
#include "search/evidence.hpp"
#include "search/gp/process.hpp"

namespace ztune {
namespace {

using gp::Index;
using gp::Matrix;
using gp::Vector;

constexpr std::size_t most_modelled = 30;

/// What is known of a run at the step.
struct Start {
    Units units;
    double level = 0;
    /// How far it fell in the second half of those steps.
    double drop = 0;
};

Start start_of(const Domain& domain, const Observation& seen, std::int64_t step) {
    const double level = level_at(seen.curve, step).value_or(0);
    const auto after = std::ranges::upper_bound(seen.curve, step / 2, {}, &Milestone::step);
    const double halfway = after == seen.curve.begin()
                               ? level
                               : level_at(seen.curve, (after - 1)->step).value_or(level);
    return {domain.to_units(seen.point), level, std::isfinite(halfway) ? halfway - level : 0};
}

/// A Gaussian process over a run's end: linear in its level and its drop, as they differ from the
/// best trial's, plus a surprise that is alike at nearby places. Its unit is the descent that a
/// typical run still has before it.
class Model {
public:
    /// `ends` are measured, the best first.
    Model(const Domain& domain, const std::vector<const Observation*>& ends, std::int64_t step)
        : domain_(&domain), step_(step), best_(ends[0]->loss) {
        std::vector<double> descents;
        for (const Observation* const seen : ends) {
            starts_.push_back(start_of(domain, *seen, step));
            descents.push_back(std::abs(starts_.back().level - seen->loss));
        }
        unit_ = std::max({median_of(descents), 1e-6 * std::abs(best_), 1e-100});
        fit(ends);
    }

    Outlook operator()(const Observation& seen) const {
        const Start start = start_of(*domain_, seen, step_);
        Vector cross(starts_.size());
        std::ranges::transform(starts_, cross.begin(), [&](const Start& other) {
            return linear(start, other) + (surprise_ * alike(start, other));
        });
        const Vector solved = factor_ * cross;
        const double variance = linear(start, start) +
                                (surprise_ * (alike(start, start) + own_share)) -
                                solved.squaredNorm();
        return {expected(start) + (unit_ * solved.dot(whitened_)),
                unit_ * std::sqrt(std::max(variance, 0.0))};
    }

private:
    /// The share of a surprise that is a run's own.
    static constexpr double own_share = 0.3;

    /// Before any evidence, half of a lead lasts, and a run that still falls will fall further.
    [[nodiscard]] double expected(const Start& start) const {
        return best_ + (0.5 * (start.level - starts_[0].level)) -
               (0.3 * (start.drop - starts_[0].drop));
    }

    [[nodiscard]] double linear(const Start& a, const Start& b) const {
        const auto term = [&](double Start::* part, double deviation) {
            const double origin = starts_[0].*part;
            return (deviation * (a.*part - origin) / unit_) *
                   (deviation * (b.*part - origin) / unit_);
        };
        return term(&Start::level, 0.4) + term(&Start::drop, 0.7);
    }

    [[nodiscard]] double alike(const Start& a, const Start& b) const {
        constexpr double common = 10;
        const double distance =
            squared_distance(*domain_, a.units, b.units) / static_cast<double>(domain_->size());
        return common + ((1 - own_share) * std::exp(-6 * distance));
    }

    /// Takes the likeliest size of the surprises, which is thought at first to be half the unit.
    void fit(const std::vector<const Observation*>& ends) {
        const Index count = std::ssize(ends);
        Matrix lines(count, count);
        Matrix places(count, count);
        Vector values(count);
        for (Index i = 0; const Start& start : starts_) {
            for (Index j = 0; const Start& other : starts_) {
                lines(i, j) = linear(start, other);
                places(i, j++) = alike(start, other);
            }
            const double loss = ends[static_cast<std::size_t>(i)]->loss;
            // The poor trials need not fit as closely.
            lines(i, i) += std::pow(0.1 * (loss - best_) / unit_, 2);
            places(i, i) += own_share;
            values[i++] = (loss - expected(start)) / unit_;
        }
        double highest = -HUGE_VAL;
        for (int notch = -12; notch <= 6; ++notch) {
            const double size = 0.5 * std::exp(notch / 2.0);
            Matrix factor = gp::inverted(gp::factorized(lines + (size * size * places)));
            Vector whitened = factor * values;
            // The common part's width should not count against a size, hence the log.
            const double likelihood = factor.diagonal().array().log().sum() + std::log(size) -
                                      (whitened.squaredNorm() / 2) - (notch * notch / 4.0);
            if (likelihood > highest || factor_.size() == 0) {
                highest = likelihood;
                surprise_ = size * size;
                factor_ = std::move(factor);
                whitened_ = std::move(whitened);
            }
        }
    }

    const Domain* domain_;
    std::int64_t step_;
    double best_;
    double unit_ = 1;
    std::vector<Start> starts_;
    /// A variance.
    double surprise_ = 0;
    /// The inverse of the covariance's Cholesky factor, and the values solved against it.
    Matrix factor_;
    Vector whitened_;
};

} // namespace

Forecast forecast_at(const Domain& domain, const History& history, std::int64_t step) {
    std::vector<const Observation*> ends;
    for (const Observation& seen : history) {
        if (seen.outcome == Observation::Outcome::measured &&
            std::isfinite(level_at(seen.curve, step).value_or(HUGE_VAL))) {
            ends.push_back(&seen);
        }
    }
    std::ranges::stable_sort(ends, {}, &Observation::loss);
    ends.resize(std::min(ends.size(), most_modelled));
    return ends.empty() ? Forecast() : Model(domain, ends, step);
}

} // namespace ztune
