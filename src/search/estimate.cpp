#include "search/estimate.hpp"

#include "search/curves.hpp"
#include "search/time_cost.hpp"

#include <cmath>

namespace ztune {
namespace {

using Outcome = Observation::Outcome;

/// For a trial that ran too long to beat `bar`. Only a bound is known, and a bound that stood in
/// for the loss would make every slow place look nearly the best.
Outlook from_time(const Objective& objective, const Observation& seen, double bar) {
    constexpr double beyond = 0.2;
    const double bound = objective.duration
                             ? std::fmax(bar, TimeCost(objective, seen.point).loss_at(seen.seconds))
                             : bar;
    return {bound + (beyond * std::abs(bound)), 0};
}

/// Makes each step's forecast once.
class Forecasts {
public:
    Forecasts(const Domain& domain, const History& history)
        : domain_(&domain), history_(&history) {}

    /// From the trial's latest milestone that a measured trial has too.
    std::optional<Outlook> of(const Observation& seen) {
        for (std::size_t k = seen.curve.size(); k > 0; --k) {
            const auto [step, value] = seen.curve[k - 1];
            if (!std::isfinite(value)) {
                return Outlook{HUGE_VAL, 0};
            }
            const auto [entry, is_new] = by_step_.try_emplace(step);
            if (is_new) {
                entry->second = forecast_at(*domain_, *history_, step);
            }
            if (entry->second) {
                return entry->second(seen);
            }
        }
        return std::nullopt;
    }

private:
    const Domain* domain_;
    const History* history_;
    std::map<std::int64_t, Forecast> by_step_;
};

} // namespace

std::map<std::size_t, Outlook> estimates_of(const Domain& domain, const History& history) {
    double best = HUGE_VAL;
    for (const Observation& seen : history) {
        best = seen.outcome == Outcome::measured ? std::min(best, seen.loss) : best;
    }
    std::map<std::size_t, Outlook> estimates;
    Forecasts forecasts(domain, history);
    double best_before = HUGE_VAL;
    for (std::size_t number = 0; number < history.size() && std::isfinite(best); ++number) {
        const Observation& seen = history[number];
        if (seen.outcome == Outcome::measured) {
            best_before = std::min(best_before, seen.loss);
        }
        if (seen.outcome != Outcome::pruned) {
            continue;
        }
        const double bar = std::isfinite(best_before) ? best_before : best;
        auto outlook =
            seen.curve.empty() ? from_time(domain.spec().objective, seen, bar) : forecasts.of(seen);
        if (outlook) {
            const double least = std::nextafter(best + (outlook->doubt / 2), HUGE_VAL);
            outlook->loss = std::max(outlook->loss, least);
            estimates.emplace(number, *outlook);
        }
    }
    return estimates;
}

} // namespace ztune
