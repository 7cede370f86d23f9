#include "search/gp/acquisition.hpp"
#include "search/gp/classifier.hpp"
#include "search/gp/regression.hpp"
#include "search/samplers/sampler.hpp"

namespace ztune {
namespace {

using gp::Array;
using gp::Index;
using gp::Matrix;

/// The time of a fit grows with the cube of the number of trials.
constexpr std::size_t max_gp_trials = 150;
constexpr std::size_t max_warm_start_trials = 100;
constexpr std::size_t local_search_starts = 4;
constexpr std::size_t min_startup_trials = 4;
/// A point's expected improvement is multiplied by its probability of success to this power.
constexpr double feasibility_exponent = 2;
constexpr std::size_t design_candidate_count = 64;
constexpr std::int64_t design_tries = 20'000;

template <typename Test> EncodedTrials filter_trials(EncodedTrials trials, Test test) {
    std::erase_if(trials, [&](const EncodedTrial& one) { return !test(one); });
    return trials;
}

template <typename Number> Array map_to_array(const EncodedTrials& trials, Number number) {
    Array numbers(trials.size());
    std::ranges::transform(trials, numbers.begin(), number);
    return numbers;
}

std::vector<UnitVector> unit_vectors(const EncodedTrials& trials) {
    std::vector<UnitVector> points;
    std::ranges::transform(trials, std::back_inserter(points), &EncodedTrial::units);
    return points;
}

Matrix trial_matrix(const EncodedSpace& space, const EncodedTrials& trials) {
    return gp::to_matrix(space, unit_vectors(trials));
}

/// Keeps at most `limit` of the trials, which must be sorted best first. It keeps equal numbers of
/// the best ones, the ones nearest to the very best, the latest ones (which show what has just been
/// tried without success), and random others.
EncodedTrials subsample_trials(const EncodedSpace& space, EncodedTrials ranked, std::size_t limit,
                               Random& random) {
    if (ranked.size() <= limit) {
        return ranked;
    }
    const auto part = static_cast<std::ptrdiff_t>(limit / 4);
    const UnitVector best = ranked[0].units;
    std::ranges::stable_sort(ranked.begin() + part, ranked.end(), {}, [&](const EncodedTrial& one) {
        return squared_distance(space, one.units, best);
    });
    std::ranges::sort(ranked.begin() + (2 * part), ranked.end(), std::greater(),
                      &EncodedTrial::observation);
    for (std::size_t k = 3 * (limit / 4); k < limit; ++k) {
        std::swap(ranked[k], ranked[k + random.below(ranked.size() - k)]);
    }
    ranked.resize(limit);
    return ranked;
}

/// Turns another study's results into a trend for this study's losses to follow. Only the ranks of
/// the results are used, so their scale does not matter. Failed trials rank last.
gp::Trend warm_start_trend(const EncodedSpace& space, const EncodedTrials& study, double weight,
                           Random& random) {
    const EncodedTrials ranked =
        subsample_trials(space, rank_finished(study), max_warm_start_trials, random);
    const Array losses = map_to_array(ranked, &EncodedTrial::ranking_loss);
    const auto model = std::make_shared<gp::Regression>(
        space, trial_matrix(space, ranked),
        gp::rank_quantiles(losses).unaryExpr(&gp::normal_quantile));
    return {[model](const Matrix& points) { return model->mean(points); }, 0.7 * weight, 0.5};
}

/// Predicts the probability that a trial succeeds and stays within the metrics' bounds.
class SuccessModel {
public:
    SuccessModel(const EncodedSpace& space, const EncodedTrials& ended,
                 const EncodedTrials& with_loss)
        : uninformed_(with_loss.empty()) {
        for (std::size_t k = 0;
             !uninformed_ && k < with_loss[0].observation->bound_violations.size(); ++k) {
            const Array violations = map_to_array(with_loss, [k](const EncodedTrial& one) {
                return one.observation->bound_violations[k];
            });
            uninformed_ = violations[0] > 0 && (violations == violations[0]).all();
            bounds_.emplace_back(space, trial_matrix(space, with_loss), violations);
        }
        if (uninformed_ || std::ranges::any_of(ended, [](const EncodedTrial& one) {
                return one.is(Outcome::failed);
            })) {
            failures_.emplace(space, trial_matrix(space, ended),
                              map_to_array(ended, [this](const EncodedTrial& one) {
                                  return uninformed_ || one.is(Outcome::failed) ? -1 : 1;
                              }));
        }
    }

    /// Returns true if every trial failed, or violated a bound by the same amount, so that the
    /// results favor no direction.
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

/// Returns the weight of the penalty on points that are more likely to fail than not. It grows with
/// each recent trial that went wrong, so that the search does not linger in a failing region.
double failure_penalty(const EncodedTrials& trials) {
    constexpr std::size_t memory = 5;
    const EncodedTrials ended =
        filter_trials(trials, [](const EncodedTrial& one) { return !one.is(Outcome::pending); });
    double weight = 5;
    for (std::size_t k = ended.size() - std::min(memory, ended.size()); k < ended.size(); ++k) {
        weight *= ended[k].is(Outcome::complete) || ended[k].is(Outcome::pruned) ? 1 : 3;
    }
    return weight;
}

/// Makes negligible improvements nearly equal, so that the probability of failure decides among
/// them.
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
std::vector<UnitVector> exploration_probes(const EncodedSpace& space, const UnitVector& from,
                                           const EncodedTrials& trials, Random& random) {
    constexpr double min_gap = 0.24;
    std::vector<UnitVector> probes;
    for (std::size_t i = 0; i < from.size(); ++i) {
        if (!space.axes()[i].ordered || std::isnan(from[i])) {
            continue;
        }
        std::vector<double> visited;
        for (const EncodedTrial& one : trials) {
            if (!std::isnan(one.units[i])) {
                visited.push_back(std::clamp(one.units[i], 0.0, 1.0));
            }
        }
        std::ranges::sort(visited);
        // The outermost trials are mirrored at the ends of the axis, so that each end is the middle
        // of an interval.
        visited.insert(visited.begin(), -visited.front());
        visited.push_back(2 - visited.back());
        for (std::size_t k = 1; k < visited.size(); ++k) {
            if (visited[k] - visited[k - 1] <= min_gap) {
                continue;
            }
            UnitVector units = from;
            units[i] =
                std::clamp((visited[k - 1] + visited[k]) / 2, min_gap / 6, 1 - (min_gap / 6));
            space.normalize(units, random);
            if (!has(visited, units[i]) && space.violation(units) == 0) {
                probes.push_back(std::move(units));
            }
        }
    }
    return probes;
}

std::optional<UnitVector> best_safe_candidate(const EncodedSpace& space,
                                              const std::vector<UnitVector>& candidates,
                                              const SuccessModel& feasibility,
                                              const gp::Acquisition& acquisition) {
    const Matrix points = gp::to_matrix(space, candidates);
    const Array scores = (feasibility.log_probability(points) > std::log(0.5))
                             .select(acquisition(points), -HUGE_VAL);
    Index best = 0;
    return !candidates.empty() && scores.maxCoeff(&best) > -HUGE_VAL
               ? std::optional(candidates[static_cast<std::size_t>(best)])
               : std::nullopt;
}

/// Fits Gaussian processes to the trials and returns feasible points, best first. A point's score
/// is its log expected improvement, plus twice its log probability of success, minus a penalty
/// where failure is likely. `warm_start` holds the trials of other studies. Returns no points until
/// there are enough results to learn from.
std::vector<UnitVector> gp_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                      const ProximityIndex& proximity,
                                      const std::vector<EncodedTrials>& warm_start,
                                      Random& random) {
    const EncodedTrials ended =
        subsample_trials(space, rank_finished(trials), max_gp_trials, random);
    const EncodedTrials with_loss =
        filter_trials(ended, [](const EncodedTrial& one) { return one.observation->has_loss(); });
    const bool starting =
        trials.size() < min_startup_trials + (space.size() / 5) || ended.size() < 3;
    if (ended.size() < 2 || (starting && warm_start.empty())) {
        return {};
    }
    const SuccessModel feasibility(space, ended, with_loss);
    if (feasibility.is_uninformed()) {
        // Move as far from the failures as possible. Every third trial is left to the space-filling
        // design, which looks between them.
        const gp::Acquisition safety = [&](const Matrix& points) {
            return feasibility.log_probability(points);
        };
        return trials.size() % 3 == 0
                   ? std::vector<UnitVector>()
                   : gp::optimize_acquisition(space, safety, proximity, {}, random);
    }
    EncodedTrials running =
        filter_trials(trials, [](const EncodedTrial& one) { return one.is(Outcome::pending); });
    running.erase(running.begin(),
                  running.end() - std::min<std::ptrdiff_t>(std::ssize(running), max_gp_trials));

    gp::Trends warm_start_trends;
    for (const EncodedTrials& study : warm_start) {
        warm_start_trends.push_back(
            warm_start_trend(space, study, 1 / static_cast<double>(warm_start.size()), random));
    }
    const EncodedTrials not_failed =
        filter_trials(ended, [](const EncodedTrial& one) { return !one.is(Outcome::failed); });
    gp::Regression loss(space, trial_matrix(space, not_failed),
                        map_to_array(not_failed, &EncodedTrial::loss), warm_start_trends,
                        map_to_array(not_failed, &EncodedTrial::stddev));
    loss.add_pending(trial_matrix(space, running));

    EncodedTrials leaders = filter_trials(with_loss, [&](const EncodedTrial& one) {
        return one.is(Outcome::complete) && is_feasible(space.spec(), one.observation->point);
    });
    EncodedTrials rivals = leaders;
    rivals.insert(rivals.end(), running.begin(), running.end());
    // Until some trial stays within the bounds, any trial that does is an improvement.
    const double target = leaders.empty() ? loss.mean(trial_matrix(space, with_loss)).maxCoeff()
                                          : loss.mean(trial_matrix(space, rivals)).minCoeff();
    leaders = leaders.empty() ? with_loss : leaders;
    leaders.resize(std::min(leaders.size(), local_search_starts));

    const double penalty = failure_penalty(trials);
    const gp::Acquisition acquisition = [&](const Matrix& points) {
        const Array log_probability = feasibility.log_probability(points);
        return Array(soft_floor(loss.log_expected_improvement(target, points)) +
                     (feasibility_exponent * log_probability) +
                     (penalty * (log_probability - std::log(0.5)).min(0.0)));
    };
    std::vector<UnitVector> found =
        gp::optimize_acquisition(space, acquisition, proximity, unit_vectors(leaders), random);
    // With noisy results the model can get stuck at a lucky point. Once the search stalls, every
    // other trial therefore explores.
    if (has_stalled(ended, leaders[0]) && trials.size() % 2 == 0) {
        const std::vector<UnitVector> probes =
            exploration_probes(space, leaders[0].units, trials, random);
        if (auto probe = best_safe_candidate(space, probes, feasibility, acquisition)) {
            found.insert(found.begin(), std::move(*probe));
        }
    }
    return found;
}

/// Returns the log of the maximum projection criterion (Joseph, Gul and Ba, 2015). It grows when
/// the point is near another trial along even one axis.
double max_pro_criterion(const EncodedSpace& space, const UnitVector& units,
                         const EncodedTrials& trials) {
    constexpr double far = 0.3;
    double total = -HUGE_VAL;
    for (const EncodedTrial& other : trials) {
        double term = 0;
        for (std::size_t i = 0; i < units.size(); ++i) {
            const double gap = std::abs(units[i] - other.units[i]);
            const bool other_choice = !space.axes()[i].ordered && gap > 0;
            term -=
                2 * std::log(0.1 + (other_choice || std::isnan(gap) ? far : std::min(gap, far)));
        }
        total = std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
    }
    return total;
}

/// Returns the fraction of each ordered axis, around its center, that candidates are drawn from.
/// The fraction grows as trials fail, or when many start at once.
double design_spread(const EncodedTrials& trials) {
    if (trials.empty()) {
        return 0.1;
    }
    const auto failed = std::ranges::count_if(
        trials, [](const EncodedTrial& one) { return one.is(Outcome::failed); });
    const auto surplus = std::max<std::ptrdiff_t>(std::ssize(trials) - 5, 0);
    return std::min(1.0, 0.55 + (0.15 * static_cast<double>(failed)) +
                             (0.05 * static_cast<double>(surplus)));
}

/// Returns feasible points for the start of a study, best first. The first trial goes near the
/// center of the space, and later ones differ from every earlier trial along every axis.
RankedCandidates design_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                   Random& random) {
    FeasibleFinder finder(space, random, scaled_tries(space, design_tries));
    const double spread = design_spread(trials);
    const std::size_t count = trials.empty() ? 1 : design_candidate_count;
    RankedCandidates ranked;
    while (ranked.size() < count && !finder.is_exhausted()) {
        UnitVector units(space.size());
        for (std::size_t i = 0; i < units.size(); ++i) {
            const bool has_middle = space.axes()[i].ordered;
            units[i] = 0.5 + ((random.uniform() - 0.5) * (has_middle ? spread : 1));
        }
        if (const auto feasible = finder.repair(units) ? units : finder.sample()) {
            ranked.emplace(max_pro_criterion(space, *feasible, trials), *feasible);
        }
    }
    return ranked;
}

/// Bayesian optimization with Gaussian processes. It uses a space-filling design until there are
/// enough results to fit them.
class GpSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        const EncodedSpace& space = *request.space;
        const CandidatePicker& picker = *request.picker;
        const auto point = picker.first_untried(gp_candidates(
            space, request.trials, picker.proximity(), *request.warm_start, *request.random));
        return point
                   ? point
                   : picker.best_untried(design_candidates(space, request.trials, *request.random));
    }
};

} // namespace

std::unique_ptr<Sampler> make_gp_sampler() {
    return std::make_unique<GpSampler>();
}

} // namespace ztune
