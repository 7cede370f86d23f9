#include "search/samplers/sampler.hpp"

#include <numeric>

namespace ztune {
namespace {

constexpr double tpe_gamma = 0.15;
constexpr std::size_t max_good_trials = 25;
constexpr std::size_t tpe_candidate_count = 32;
constexpr std::int64_t tpe_tries = 10'000;
/// The bandwidth for a single point. It shrinks with more points, by Scott's rule.
constexpr double max_bandwidth = 0.2;

double normal_mass(double from, double to) {
    return (std::erf(to / std::numbers::sqrt2) - std::erf(from / std::numbers::sqrt2)) / 2;
}

/// A density with one kernel at each point, plus one uniform kernel. A kernel spans all parameters,
/// so it captures how they interact. It is uniform along the axes that are inactive at its point.
class ParzenEstimator {
public:
    /// The weights must be positive. The uniform kernel gets their mean.
    ParzenEstimator(const SearchSpace& space, std::vector<UnitVector> points,
                    std::vector<double> weights);

    [[nodiscard]] UnitVector sample(Random& random) const;
    [[nodiscard]] double log_density(const UnitVector& units) const;

private:
    struct Axis {
        /// The number of choices of an unordered parameter, or 0 for an ordered one.
        double choices = 0;
        /// The standard deviation on an ordered axis. On an unordered axis, the probability of
        /// drawing a choice uniformly.
        double bandwidth = 0;
    };

    std::vector<Axis> axes_;
    std::vector<UnitVector> points_;
    /// The weights sum to 1. The last one is the uniform kernel's.
    std::vector<double> weights_;
    /// For each point, the log of its weight divided by its kernel's mass inside the space.
    std::vector<double> log_scales_;
};

ParzenEstimator::ParzenEstimator(const SearchSpace& space, std::vector<UnitVector> points,
                                 std::vector<double> weights)
    : points_(std::move(points)), weights_(std::move(weights)) {
    const auto count = static_cast<double>(std::max<std::size_t>(points_.size(), 1));
    const double width =
        max_bandwidth * std::pow(count, -1 / (static_cast<double>(space.size()) + 4));
    for (const Parameter& parameter : space) {
        const auto size = static_cast<double>(parameter.size().value_or(0));
        if (!parameter.is_ordered()) {
            axes_.push_back({size, 1 / (count + 1)});
        } else {
            // The kernel must be wide enough to reach a stepped parameter's neighbouring values.
            axes_.push_back({0, size > 0 ? std::max(width, 0.5 / size) : width});
        }
    }

    weights_.push_back(points_.empty() ? 1 : std::reduce(weights_.begin(), weights_.end()) / count);
    const double total = std::reduce(weights_.begin(), weights_.end());
    for (double& weight : weights_) {
        weight /= total;
    }
    for (std::size_t k = 0; k < points_.size(); ++k) {
        double scale = std::log(weights_[k]);
        for (std::size_t i = 0; i < axes_.size(); ++i) {
            const double centre = points_[k][i];
            const double spread = axes_[i].bandwidth;
            if (axes_[i].choices == 0 && !std::isnan(centre)) {
                scale -= std::log(spread * std::sqrt(2 * std::numbers::pi) *
                                  normal_mass(-centre / spread, (1 - centre) / spread));
            }
        }
        log_scales_.push_back(scale);
    }
}

UnitVector ParzenEstimator::sample(Random& random) const {
    std::size_t kernel = 0;
    for (double left = random.uniform(); kernel < points_.size() && left >= weights_[kernel];) {
        left -= weights_[kernel++];
    }
    UnitVector units;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
        const Axis& axis = axes_[i];
        if (kernel == points_.size() || std::isnan(points_[kernel][i]) ||
            (axis.choices > 0 && random.uniform() < axis.bandwidth)) {
            units.push_back(random.uniform());
            continue;
        }
        double unit = axis.choices > 0 ? points_[kernel][i] : -1;
        while (unit < 0 || unit > 1) {
            unit = points_[kernel][i] + (axis.bandwidth * random.normal());
        }
        units.push_back(unit);
    }
    return units;
}

double ParzenEstimator::log_density(const UnitVector& units) const {
    std::vector<double> terms = log_scales_;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
        const Axis& axis = axes_[i];
        const double same = std::log(axis.bandwidth + ((1 - axis.bandwidth) * axis.choices));
        const double other = std::log(axis.bandwidth);
        for (std::size_t k = 0; k < points_.size(); ++k) {
            const double distance = (units[i] - points_[k][i]) / axis.bandwidth;
            if (std::isnan(distance)) {
                continue;
            }
            if (axis.choices > 0) {
                terms[k] += distance == 0 ? same : other;
            } else {
                terms[k] -= distance * distance / 2;
            }
        }
    }
    terms.push_back(std::log(weights_.back()));
    const double largest = std::ranges::max(terms);
    double sum = 0;
    for (const double term : terms) {
        sum += std::exp(term - largest);
    }
    return largest + std::log(sum);
}

/// Sorts the trials best first. Failed and running trials come last, so that the search avoids
/// both.
EncodedTrials rank_for_tpe(const EncodedTrials& trials) {
    EncodedTrials ranked = rank_finished(trials);
    std::ranges::copy_if(trials, std::back_inserter(ranked),
                         [](const EncodedTrial& one) { return one.is(Outcome::pending); });
    std::erase_if(ranked, [](const EncodedTrial& one) {
        return std::ranges::any_of(one.units, [](double unit) { return unit < 0 || unit > 1; });
    });
    return ranked;
}

/// Draws feasible points near the best trials, and ranks them by how much likelier they are among
/// the best trials than among the rest. Returns none until there are enough results to learn from.
RankedCandidates tpe_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                Random& random) {
    EncodedTrials ranked = rank_for_tpe(trials);
    const auto complete = static_cast<std::size_t>(std::ranges::count_if(
        ranked, [](const EncodedTrial& one) { return one.is(Outcome::complete); }));
    if (complete < 2 || ranked.size() < std::clamp<std::size_t>(space.size() + 3, 6, 10)) {
        return {};
    }
    const auto share = std::ceil(tpe_gamma * static_cast<double>(ranked.size()));
    const std::size_t good_count =
        std::min({static_cast<std::size_t>(share), max_good_trials, complete});

    std::vector<UnitVector> best;
    std::vector<UnitVector> rest;
    std::vector<double> weights;
    for (EncodedTrial& one : ranked) {
        if (best.size() < good_count) {
            weights.push_back(static_cast<double>(good_count - best.size()));
            best.push_back(std::move(one.units));
        } else {
            rest.push_back(std::move(one.units));
        }
    }
    const ParzenEstimator good(space.spec().space, best, weights);
    const ParzenEstimator bad(space.spec().space, rest, std::vector<double>(rest.size(), 1));

    FeasibleFinder finder(space, random, tpe_tries);
    RankedCandidates by_odds_against;
    for (std::size_t k = 0; k < tpe_candidate_count; ++k) {
        if (UnitVector units = good.sample(random); finder.repair(units)) {
            by_odds_against.emplace(bad.log_density(units) - good.log_density(units), units);
        }
    }
    return by_odds_against;
}

/// The multivariate tree-structured Parzen estimator.
class TpeSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        return request.picker->best_untried(
            tpe_candidates(*request.space, request.trials, *request.random));
    }
};

} // namespace

std::unique_ptr<Sampler> make_tpe_sampler() {
    return std::make_unique<TpeSampler>();
}

} // namespace ztune
