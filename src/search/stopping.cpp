#include "search/stopping.hpp"

#include "search/curves.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

using Outcome = Observation::Outcome;
using Rule = StopEarly::Rule;

/// A trial that has run this share of its steps is left to finish.
constexpr double nearly_done = 0.8;

bool is_judged_at(const StopEarly& early, std::int64_t step) {
    std::int64_t rung = early.start;
    while (early.rule == Rule::asha && rung < step) {
        rung *= early.factor;
    }
    return early.rule == Rule::asha ? rung == step : step >= early.start;
}

/// How a trial stands at one step among the others that came as far. Those that failed or cannot
/// win are left out, so that they push out none that can.
struct Field {
    double own = 0;
    std::vector<double> others;
    /// The last steps of the complete ones.
    std::vector<double> lengths;
    std::int64_t ahead = 0;
    std::int64_t running_ahead = 0;
};

Field field_at(const Spec& spec, const History& history, std::size_t trial, std::int64_t step) {
    Field field;
    field.own = level_at(history[trial].curve, step).value_or(HUGE_VAL);
    for (const Observation& peer : history) {
        const bool complete = peer.outcome == Outcome::measured;
        const bool running = peer.outcome == Outcome::pending;
        const auto level = level_at(peer.curve, step);
        if (!level || &peer == &history[trial] ||
            !(complete || running || peer.outcome == Outcome::pruned) ||
            broken_constraint(spec, peer.point) != nullptr) {
            continue;
        }
        field.others.push_back(*level);
        if (complete) {
            field.lengths.push_back(static_cast<double>(last_step(peer.curve)));
        }
        field.ahead += *level < field.own ? 1 : 0;
        field.running_ahead += *level < field.own && running && last_step(peer.curve) > 1 ? 1 : 0;
    }
    return field;
}

/// Whether stopping a trial that has come this far saves steps, and leaves the study a result.
bool can_spare(const Spec& spec, const History& history, const Field& field, std::int64_t reached) {
    const auto is_short_of = [&](double length) {
        return static_cast<double>(reached) < nearly_done * length;
    };
    if (!field.lengths.empty()) {
        return is_short_of(median_of(field.lengths));
    }
    // Those that run may yet fail, so more must be to come; and they may break a bound.
    const std::int64_t cap = spec.objective.reading ? spec.objective.reading->stop_after : 0;
    return field.running_ahead >= 2 && std::ssize(history) < spec.trials &&
           std::ranges::none_of(
               spec.metrics, [](const Metric& one) { return one.min || one.max; }) &&
           (cap == 0 || is_short_of(static_cast<double>(cap)));
}

std::string shown(const Spec& spec, double loss) {
    return fmt::format("{:.6g}", spec.objective.direction == Direction::minimize ? loss : 0 - loss);
}

std::string verdict(const Spec& spec, const Field& field, std::int64_t step) {
    const StopEarly& early = spec.stop_early;
    if (field.ahead == 0) {
        return "";
    }
    if (std::isinf(field.own)) {
        return fmt::format("its value at reading {} is not finite", step);
    }
    if (early.rule == Rule::median) {
        const double median = median_of(field.others);
        return field.own <= median ? ""
                                   : fmt::format("{} at reading {} is worse than the median, {}",
                                                 shown(spec, field.own), step, shown(spec, median));
    }
    const std::int64_t count = std::ssize(field.others) + 1;
    return field.ahead * early.factor < count
               ? ""
               : fmt::format("{} at reading {} ranks {} of {}, outside the best 1/{}",
                             shown(spec, field.own), step, field.ahead + 1, count, early.factor);
}

} // namespace

std::string reason_to_prune(const Spec& spec, const History& history, std::size_t trial,
                            std::int64_t judged) {
    const StopEarly& early = spec.stop_early;
    const Curve& curve = history.at(trial).curve;
    const std::int64_t fewest = early.rule == Rule::median ? early.min_trials : 1;
    for (auto at = curve.rbegin();
         early.follows_curves() && at != curve.rend() && at->step > judged; ++at) {
        if (!is_judged_at(early, at->step)) {
            continue;
        }
        if (const Field field = field_at(spec, history, trial, at->step);
            std::ssize(field.others) >= fewest) {
            return can_spare(spec, history, field, last_step(curve))
                       ? verdict(spec, field, at->step)
                       : "";
        }
    }
    return "";
}

} // namespace ztune
