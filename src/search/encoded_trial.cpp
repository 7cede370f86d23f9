#include "search/encoded_trial.hpp"

#include "search/time_objective.hpp"

#include <ranges>

namespace ztune {
namespace {

/// Predicts the loss of a trial that ran too long to beat `to_beat`. Only a lower bound is known.
/// Using the bound itself would make every slow point look nearly the best, so a penalty is added.
LossPrediction predict_from_run_time(const Objective& objective, const Observation& observation,
                                     const Observation& to_beat) {
    constexpr double penalty = 0.2;
    // With noisy run times a trial is pruned late, so its reading is scaled up by its extra time.
    const double time_ratio = to_beat.seconds > 0 ? observation.seconds / to_beat.seconds : 1;
    const double reading =
        objective.duration
            ? observation.seconds
            : time_ratio *
                  TimeObjective(objective, to_beat.point).reading_for(to_beat.loss).value_or(NAN);
    const double bound =
        std::fmax(to_beat.loss, TimeObjective(objective, observation.point).loss_at(reading));
    return {bound + (penalty * std::abs(bound)), 0};
}

/// Predicts from the trial's latest step that a complete trial has also reached. `predictors` keeps
/// the predictor for each step, so that it is fitted only once.
std::optional<LossPrediction>
predict_from_curve(const EncodedSpace& space, const History& history,
                   const Observation& observation,
                   std::map<std::int64_t, LossPredictor>& predictors) {
    for (const auto& [step, value] : std::views::reverse(observation.curve)) {
        if (!std::isfinite(value)) {
            return LossPrediction{HUGE_VAL, 0};
        }
        if (!predictors.contains(step)) {
            predictors[step] = fit_loss_predictor(space, history, step);
        }
        if (const LossPredictor& predict = predictors[step]) {
            return predict(observation);
        }
    }
    return std::nullopt;
}

/// These distances are fractions of an axis.
constexpr double duplicate_distance = 1e-4;
constexpr double min_distance_to_running = 0.02;

/// Projects a point onto one number. Keys differ by at most their points' largest gap on any axis.
double projection_key(const UnitVector& units) {
    double sum = 0;
    for (std::size_t i = 0; i < units.size(); ++i) {
        sum += std::isnan(units[i]) ? 0 : units[i] * std::abs(std::sin(static_cast<double>(i + 1)));
    }
    return sum / static_cast<double>(units.size());
}

} // namespace

std::map<std::size_t, LossPrediction> predict_pruned_losses(const EncodedSpace& space,
                                                            const History& history) {
    const auto better = [](const Observation* best, const Observation& observation) {
        const bool wins = best == nullptr || observation.loss < best->loss;
        return observation.outcome == Outcome::complete && wins ? &observation : best;
    };
    const Observation* best = nullptr;
    for (const Observation& observation : history) {
        best = better(best, observation);
    }
    std::map<std::size_t, LossPrediction> predictions;
    std::map<std::int64_t, LossPredictor> predictors;
    const Observation* best_before = nullptr;
    for (std::size_t number = 0; number < history.size() && best != nullptr; ++number) {
        const Observation& observation = history[number];
        best_before = better(best_before, observation);
        if (observation.outcome != Outcome::pruned) {
            continue;
        }
        const Observation& to_beat = best_before != nullptr ? *best_before : *best;
        auto prediction = observation.curve.empty()
                              ? predict_from_run_time(space.spec().objective, observation, to_beat)
                              : predict_from_curve(space, history, observation, predictors);
        if (prediction) {
            const double least = std::nextafter(best->loss + (prediction->stddev / 2), HUGE_VAL);
            prediction->loss = std::max(prediction->loss, least);
            predictions.emplace(number, *prediction);
        }
    }
    return predictions;
}

EncodedTrials encode_trials(const EncodedSpace& space, const History& history,
                            std::vector<UnitVector> points) {
    const std::map<std::size_t, LossPrediction> predictions = predict_pruned_losses(space, history);
    EncodedTrials trials;
    for (std::size_t number = 0; number < history.size(); ++number) {
        EncodedTrial one{std::move(points[number]), &history[number]};
        const auto prediction = predictions.find(number);
        if (prediction == predictions.end()) {
            one.outcome = one.is(Outcome::pruned) ? Outcome::pending : one.outcome;
        } else if (std::isfinite(prediction->second.loss)) {
            one.loss = prediction->second.loss;
            one.stddev = prediction->second.stddev;
        } else {
            one.outcome = Outcome::failed;
        }
        if (!one.is(Outcome::unknown)) {
            trials.push_back(std::move(one));
        }
    }
    return trials;
}

EncodedTrials rank_finished(EncodedTrials trials) {
    std::erase_if(trials, [](const EncodedTrial& one) { return one.is(Outcome::pending); });
    std::ranges::stable_sort(trials, {}, &EncodedTrial::ranking_loss);
    return trials;
}

double squared_distance(const EncodedSpace& space, const UnitVector& a, const UnitVector& b,
                        double mismatch) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double gap = a[i] - b[i];
        if (space.axes()[i].ordered && !std::isnan(gap)) {
            sum += gap * gap;
        } else if (gap != 0 && !(std::isnan(a[i]) && std::isnan(b[i]))) {
            sum += mismatch;
        }
    }
    return sum;
}

void ProximityIndex::add(const UnitVector& units, Outcome outcome) {
    if (outcome == Outcome::pending) {
        running_.push_back(units);
    } else if (outcome != Outcome::unknown) {
        ended_.emplace(projection_key(units), units);
    }
}

void ProximityIndex::remove(const UnitVector& units, Outcome outcome) {
    const auto is_same = [&](const UnitVector& other) { return within(units, other, 0); };
    if (outcome == Outcome::pending) {
        running_.erase(std::ranges::find_if(running_, is_same));
    } else if (outcome != Outcome::unknown) {
        ended_.erase(std::find_if(ended_.lower_bound(projection_key(units)), ended_.end(),
                                  [&](const auto& entry) { return is_same(entry.second); }));
    }
}

bool ProximityIndex::within(const UnitVector& a, const UnitVector& b, double gap) const {
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double limit = space_->axes()[i].ordered ? gap : 0;
        if (std::isnan(a[i]) != std::isnan(b[i]) || std::abs(a[i] - b[i]) > limit) {
            return false;
        }
    }
    return true;
}

bool ProximityIndex::is_too_close(const UnitVector& units) const {
    const double key = projection_key(units);
    return std::any_of(ended_.lower_bound(key - duplicate_distance),
                       ended_.upper_bound(key + duplicate_distance),
                       [&](const auto& entry) {
                           return within(units, entry.second, duplicate_distance);
                       }) ||
           std::ranges::any_of(running_, [&](const UnitVector& other) {
               return within(units, other, min_distance_to_running);
           });
}

} // namespace ztune
