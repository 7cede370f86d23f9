#include "search/pruned_losses.hpp"

#include "search/curves.hpp"
#include "search/time_objective.hpp"

#include <cmath>

namespace ztune {
namespace {

using ObservedOutcome = Observation::Outcome;

/// For a trial that ran too long to beat `bar`. Only a bound is known, and a bound that stood in
/// for the loss would make every slow place look nearly the best.
LossPrediction predict_from_run_time(const Objective& objective, const Observation& seen,
                                     const Observation& bar) {
    constexpr double beyond = 0.2;
    // Where run times scatter, it was left to run well past the bar's, and is that much worse.
    const double stretch = bar.seconds > 0 ? seen.seconds / bar.seconds : 1;
    const double reading =
        objective.duration
            ? seen.seconds
            : stretch * TimeObjective(objective, bar.point).reading_for(bar.loss).value_or(NAN);
    const double bound = std::fmax(bar.loss, TimeObjective(objective, seen.point).loss_at(reading));
    return {bound + (beyond * std::abs(bound)), 0};
}

/// Makes each step's forecast once.
class PredictorCache {
public:
    PredictorCache(const EncodedSpace& domain, const History& history)
        : space_(&domain), history_(&history) {}

    /// From the trial's latest milestone that a measured trial has too.
    std::optional<LossPrediction> predict(const Observation& seen) {
        for (std::size_t k = seen.curve.size(); k > 0; --k) {
            const auto [step, value] = seen.curve[k - 1];
            if (!std::isfinite(value)) {
                return LossPrediction{HUGE_VAL, 0};
            }
            const auto [entry, is_new] = by_step_.try_emplace(step);
            if (is_new) {
                entry->second = fit_loss_predictor(*space_, *history_, step);
            }
            if (entry->second) {
                return entry->second(seen);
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

std::map<std::size_t, LossPrediction> predict_pruned_losses(const EncodedSpace& domain,
                                                            const History& history) {
    const auto better = [](const Observation* best, const Observation& seen) {
        const bool wins = best == nullptr || seen.loss < best->loss;
        return seen.outcome == ObservedOutcome::complete && wins ? &seen : best;
    };
    const Observation* best = nullptr;
    for (const Observation& seen : history) {
        best = better(best, seen);
    }
    std::map<std::size_t, LossPrediction> estimates;
    PredictorCache forecasts(domain, history);
    const Observation* best_before = nullptr;
    for (std::size_t number = 0; number < history.size() && best != nullptr; ++number) {
        const Observation& seen = history[number];
        best_before = better(best_before, seen);
        if (seen.outcome != ObservedOutcome::pruned) {
            continue;
        }
        const Observation& bar = best_before != nullptr ? *best_before : *best;
        auto outlook = seen.curve.empty()
                           ? predict_from_run_time(domain.spec().objective, seen, bar)
                           : forecasts.predict(seen);
        if (outlook) {
            const double least = std::nextafter(best->loss + (outlook->stddev / 2), HUGE_VAL);
            outlook->loss = std::max(outlook->loss, least);
            estimates.emplace(number, *outlook);
        }
    }
    return estimates;
}

} // namespace ztune
