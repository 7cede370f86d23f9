#include "search/pruned_losses.hpp"

#include "search/curves.hpp"
#include "search/time_objective.hpp"

#include <cmath>

namespace ztune {
namespace {

using Outcome = Observation::Outcome;

/// Predicts the loss of a trial that ran too long to beat `to_beat`. Only a lower bound is known.
/// Using the bound itself would make every slow point look nearly the best, so a penalty is added.
LossPrediction predict_from_run_time(const Objective& objective, const Observation& observation,
                                     const Observation& to_beat) {
    constexpr double penalty = 0.2;
    // If run times are noisy, the trial ran well past the time to beat, so it is that much worse.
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

/// Fits the predictor for each step only once.
class PredictorCache {
public:
    PredictorCache(const EncodedSpace& space, const History& history)
        : space_(&space), history_(&history) {}

    /// Predicts from the trial's latest step that a complete trial has also reached.
    std::optional<LossPrediction> predict(const Observation& observation) {
        for (std::size_t k = observation.curve.size(); k > 0; --k) {
            const auto [step, value] = observation.curve[k - 1];
            if (!std::isfinite(value)) {
                return LossPrediction{HUGE_VAL, 0};
            }
            const auto [entry, is_new] = by_step_.try_emplace(step);
            if (is_new) {
                entry->second = fit_loss_predictor(*space_, *history_, step);
            }
            if (entry->second) {
                return entry->second(observation);
            }
        }
        return std::nullopt;
    }

private:
    const EncodedSpace* space_;
    const History* history_;
    std::map<std::int64_t, LossPredictor> by_step_;
};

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
    PredictorCache predictors(space, history);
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
                              : predictors.predict(observation);
        if (prediction) {
            const double least = std::nextafter(best->loss + (prediction->stddev / 2), HUGE_VAL);
            prediction->loss = std::max(prediction->loss, least);
            predictions.emplace(number, *prediction);
        }
    }
    return predictions;
}

} // namespace ztune
