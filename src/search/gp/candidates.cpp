#include "search/gp/candidates.hpp"

#include "search/gp/acquisition.hpp"
#include "search/gp/classifier.hpp"
#include "search/gp/regression.hpp"
#include "search/gp/warp.hpp"

#include <memory>

namespace ztune {
namespace {

using gp::Array;
using gp::Index;
using gp::Matrix;
using Outcome = Observation::Outcome;

/// A fit's time grows with the cube of its trials.
constexpr std::size_t max_gp_trials = 150;
constexpr std::size_t max_warm_start_trials = 100;
constexpr std::size_t local_search_starts = 4;
constexpr std::size_t min_startup_trials = 4;
/// The power of the chance of success that a point's expected gain is multiplied by.
constexpr double feasibility_exponent = 2;

template <typename Test> EncodedTrials filter_trials(EncodedTrials sightings, Test test) {
    std::erase_if(sightings, [&](const EncodedTrial& one) { return !test(one); });
    return sightings;
}

EncodedTrials concat_trials(EncodedTrials first, const EncodedTrials& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

template <typename Number> Array map_to_array(const EncodedTrials& sightings, Number number) {
    Array numbers(sightings.size());
    std::ranges::transform(sightings, numbers.begin(), number);
    return numbers;
}

std::vector<UnitVector> unit_vectors(const EncodedTrials& sightings) {
    std::vector<UnitVector> points;
    std::ranges::transform(sightings, std::back_inserter(points), &EncodedTrial::units);
    return points;
}

Matrix trial_matrix(const EncodedSpace& domain, const EncodedTrials& sightings) {
    return gp::to_matrix(domain, unit_vectors(sightings));
}

/// At most `most` of trials that come best first: the very best, the nearest to the first, the
/// latest, which show what was just tried in vain, and others at random.
EncodedTrials subsample_trials(const EncodedSpace& domain, EncodedTrials ranked, std::size_t most,
                               Random& random) {
    if (ranked.size() <= most) {
        return ranked;
    }
    const auto part = static_cast<std::ptrdiff_t>(most / 4);
    const UnitVector best = ranked[0].units;
    std::ranges::stable_sort(ranked.begin() + part, ranked.end(), {}, [&](const EncodedTrial& one) {
        return squared_distance(domain, one.units, best);
    });
    std::ranges::sort(ranked.begin() + (2 * part), ranked.end(), std::greater(),
                      &EncodedTrial::observation);
    for (std::size_t k = 3 * (most / 4); k < most; ++k) {
        std::swap(ranked[k], ranked[k + random.below(ranked.size() - k)]);
    }
    ranked.resize(most);
    return ranked;
}

/// What another study found, as a shape for this one's values to follow. Only the order of its
/// values counts, so their scale does not matter; its failures come last.
gp::Trend warm_start_trend(const EncodedSpace& domain, const EncodedTrials& study, double weight,
                           Random& random) {
    const EncodedTrials ranked =
        subsample_trials(domain, rank_finished(study), max_warm_start_trials, random);
    const Array losses = map_to_array(ranked, &EncodedTrial::ranking_loss);
    const auto model = std::make_shared<gp::Regression>(
        domain, trial_matrix(domain, ranked),
        gp::rank_quantiles(losses).unaryExpr(&gp::normal_quantile));
    return {[model](const Matrix& points) { return model->mean(points); }, 0.7 * weight, 0.5};
}

/// The chance that a trial succeeds and keeps within the metrics' bounds.
class FeasibilityModel {
public:
    FeasibilityModel(const EncodedSpace& domain, const EncodedTrials& ended,
                     const EncodedTrials& valued)
        : uninformed_(valued.empty()) {
        for (std::size_t k = 0; !uninformed_ && k < valued[0].observation->bound_violations.size();
             ++k) {
            const Array excesses = map_to_array(valued, [k](const EncodedTrial& one) {
                return one.observation->bound_violations[k];
            });
            uninformed_ = excesses[0] > 0 && (excesses == excesses[0]).all();
            bounds_.emplace_back(domain, trial_matrix(domain, valued), excesses);
        }
        if (uninformed_ || std::ranges::any_of(ended, [](const EncodedTrial& one) {
                return one.is(Outcome::failed);
            })) {
            failures_.emplace(domain, trial_matrix(domain, ended),
                              map_to_array(ended, [this](const EncodedTrial& one) {
                                  return uninformed_ || one.is(Outcome::failed) ? -1 : 1;
                              }));
        }
    }

    /// Every trial failed, or broke one bound by the same amount, so nothing shows the way.
    [[nodiscard]] bool is_uninformed() const { return uninformed_; }

    [[nodiscard]] Array log_probability(const Matrix& points) const {
        Array sum =
            failures_ ? failures_->log_success_probability(points) : Array::Zero(points.rows());
        for (const gp::Regression& bound : bounds_) {
            sum += bound.log_probability_below(0, points);
        }
        return sum;
    }

private:
    bool uninformed_;
    std::vector<gp::Regression> bounds_;
    std::optional<gp::FailureClassifier> failures_;
};

/// How strongly to shun points that are more likely to fail than not. It grows with each of the
/// latest trials that went wrong, so that the search cannot live beyond an edge.
double failure_penalty(const EncodedTrials& sightings) {
    constexpr std::size_t memory = 5;
    const EncodedTrials ended =
        filter_trials(sightings, [](const EncodedTrial& one) { return !one.is(Outcome::pending); });
    double weight = 5;
    for (std::size_t k = ended.size() - std::min(memory, ended.size()); k < ended.size(); ++k) {
        weight *= ended[k].is(Outcome::complete) || ended[k].is(Outcome::pruned) ? 1 : 3;
    }
    return weight;
}

/// Gains too small to matter are made nearly equal, so that the chance of failing decides.
Array soft_floor(const Array& log_gains) {
    constexpr double negligible = -20;
    const Array lack = (negligible - log_gains).max(0.0);
    return log_gains.max(negligible) - lack.log1p();
}

bool has_stalled(const EncodedTrials& ended, const EncodedTrial& best) {
    constexpr int patience = 4;
    return std::ranges::count_if(ended, [&](const EncodedTrial& one) {
               return one.observation > best.observation;
           }) >= patience;
}

/// Returns feasible points that each differ from `from` along one ordered axis, where they lie in
/// the middle of a wide interval that no trial has visited.
std::vector<UnitVector> exploration_probes(const EncodedSpace& domain, const UnitVector& from,
                                           const EncodedTrials& sightings, Random& random) {
    constexpr double wide = 0.24;
    std::vector<UnitVector> probes;
    for (std::size_t i = 0; i < from.size(); ++i) {
        if (!domain.axes()[i].ordered || std::isnan(from[i])) {
            continue;
        }
        std::vector<double> places;
        for (const EncodedTrial& one : sightings) {
            if (!std::isnan(one.units[i])) {
                places.push_back(std::clamp(one.units[i], 0.0, 1.0));
            }
        }
        std::ranges::sort(places);
        // Mirrored at the ends, so that each end is the middle of a stretch.
        places.insert(places.begin(), -places.front());
        places.push_back(2 - places.back());
        for (std::size_t k = 1; k < places.size(); ++k) {
            if (places[k] - places[k - 1] <= wide) {
                continue;
            }
            UnitVector units = from;
            units[i] = std::clamp((places[k - 1] + places[k]) / 2, wide / 6, 1 - (wide / 6));
            domain.normalize(units, random);
            if (!has(places, units[i]) && domain.violation(units) == 0) {
                probes.push_back(std::move(units));
            }
        }
    }
    return probes;
}

std::optional<UnitVector> best_safe_candidate(const EncodedSpace& domain,
                                              const std::vector<UnitVector>& candidates,
                                              const FeasibilityModel& odds,
                                              const gp::Acquisition& worth) {
    const Matrix points = gp::to_matrix(domain, candidates);
    const Array worths =
        (odds.log_probability(points) > std::log(0.5)).select(worth(points), -HUGE_VAL);
    Index best = 0;
    return !candidates.empty() && worths.maxCoeff(&best) > -HUGE_VAL
               ? std::optional(candidates[static_cast<std::size_t>(best)])
               : std::nullopt;
}

} // namespace

std::vector<UnitVector> gp_candidates(const EncodedSpace& domain, const EncodedTrials& sightings,
                                      const ProximityIndex& crowding,
                                      const std::vector<EncodedTrials>& earlier, Random& random) {
    const EncodedTrials ended =
        subsample_trials(domain, rank_finished(sightings), max_gp_trials, random);
    const EncodedTrials valued =
        filter_trials(ended, [](const EncodedTrial& one) { return one.observation->has_loss(); });
    const bool starting =
        sightings.size() < min_startup_trials + (domain.size() / 5) || ended.size() < 3;
    if (ended.size() < 2 || (starting && earlier.empty())) {
        return {};
    }
    const FeasibilityModel odds(domain, ended, valued);
    if (odds.is_uninformed()) {
        // What is furthest from the failures; every third turn is left to look between them.
        const gp::Acquisition chance = [&](const Matrix& points) {
            return odds.log_probability(points);
        };
        return sightings.size() % 3 == 0
                   ? std::vector<UnitVector>()
                   : gp::optimize_acquisition(domain, chance, crowding, {}, random);
    }
    EncodedTrials running =
        filter_trials(sightings, [](const EncodedTrial& one) { return one.is(Outcome::pending); });
    running.erase(running.begin(),
                  running.end() - std::min<std::ptrdiff_t>(std::ssize(running), max_gp_trials));

    gp::Trends lessons;
    for (const EncodedTrials& study : earlier) {
        lessons.push_back(
            warm_start_trend(domain, study, 1 / static_cast<double>(earlier.size()), random));
    }
    const EncodedTrials rated =
        filter_trials(ended, [](const EncodedTrial& one) { return !one.is(Outcome::failed); });
    gp::Regression loss(domain, trial_matrix(domain, rated),
                        map_to_array(rated, &EncodedTrial::loss), lessons,
                        map_to_array(rated, &EncodedTrial::stddev));
    loss.add_pending(trial_matrix(domain, running));

    EncodedTrials leaders = filter_trials(valued, [&](const EncodedTrial& one) {
        return one.is(Outcome::complete) && is_feasible(domain.spec(), one.observation->point);
    });
    // Until some trial keeps within the bounds, any that does is a gain.
    const double target =
        leaders.empty()
            ? loss.mean(trial_matrix(domain, valued)).maxCoeff()
            : loss.mean(trial_matrix(domain, concat_trials(leaders, running))).minCoeff();
    leaders = leaders.empty() ? valued : leaders;
    leaders.resize(std::min(leaders.size(), local_search_starts));

    const double wall = failure_penalty(sightings);
    const gp::Acquisition worth = [&](const Matrix& points) {
        const Array chance = odds.log_probability(points);
        return Array(soft_floor(loss.log_expected_improvement(target, points)) +
                     (feasibility_exponent * chance) + (wall * (chance - std::log(0.5)).min(0.0)));
    };
    std::vector<UnitVector> found =
        gp::optimize_acquisition(domain, worth, crowding, unit_vectors(leaders), random);
    // Under noise the model can settle on a lucky place, so a search that stalls looks further at
    // every other turn.
    if (has_stalled(ended, leaders[0]) && sightings.size() % 2 == 0) {
        const std::vector<UnitVector> probes =
            exploration_probes(domain, leaders[0].units, sightings, random);
        if (auto probe = best_safe_candidate(domain, probes, odds, worth)) {
            found.insert(found.begin(), std::move(*probe));
        }
    }
    return found;
}

} // namespace ztune
