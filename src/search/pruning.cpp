#include "search/pruning.hpp"

#include "search/curves.hpp"
#include "search/gp/loss_predictor.hpp"
#include "spec/pattern.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

using PeerOutcome = Observation::Outcome;
using Rule = StopEarly::Rule;

/// A trial that has run this share of its steps is left to finish.
constexpr double nearly_done_fraction = 0.8;

bool has_adaptive_sampler(const Spec& spec) {
    return spec.sampler <= SamplerKind::tpe;
}

/// Whether the rule judges a trial at the milestone `step`, which follows the one at `previous`. A
/// log that numbers its readings may have none at a rung, and is then judged at the next.
bool is_pruning_step(const StopEarly& early, std::int64_t previous, std::int64_t step) {
    std::int64_t rung = early.start;
    while (early.rule == Rule::asha && rung <= previous) {
        rung *= early.factor;
    }
    return rung <= step;
}

/// `reading 3`, or `step 300` where the log numbers its readings.
std::string step_label(const Spec& spec, std::int64_t step) {
    const auto& reading = spec.objective.pattern;
    const bool numbered = reading && compile_pattern(reading->regex).step_group;
    return fmt::format("{} {}", numbered ? "step" : "reading", step);
}

/// How a trial stands at one step among the others that came as far. Those that failed or cannot
/// win are left out, so that they push out none that can.
struct PeerComparison {
    double loss = 0;
    std::vector<double> peer_losses;
    /// The last steps of the complete ones.
    std::vector<double> final_steps;
    /// The least loss that one of those ended with.
    double best = HUGE_VAL;
    std::int64_t ahead = 0;
    std::int64_t running_ahead = 0;
};

PeerComparison compare_with_peers(const Spec& spec, const History& history, std::size_t trial,
                                  std::int64_t step) {
    PeerComparison field;
    // Trials may log at different intervals. So all are averaged at the steps of this one, and only
    // over a stretch that all have readings for.
    const Curve& grid = history[trial].curve;
    std::int64_t from = smoothing_start(step);
    for (const Observation& peer : history) {
        if (!peer.curve.empty() && peer.curve[0].step <= step) {
            from = std::max(from, peer.curve[0].step);
        }
    }
    field.loss = smoothed_loss(grid, step, grid, from).value_or(HUGE_VAL);
    for (const Observation& peer : history) {
        const bool complete = peer.outcome == PeerOutcome::complete;
        const bool running = peer.outcome == PeerOutcome::pending;
        const auto level = smoothed_loss(peer.curve, step, grid, from);
        if (!level || &peer == &history[trial] ||
            (!complete && !running && peer.outcome != PeerOutcome::pruned) ||
            violated_constraint(spec, peer.point) != nullptr) {
            continue;
        }
        field.peer_losses.push_back(*level);
        if (complete) {
            field.final_steps.push_back(static_cast<double>(last_step(peer.curve)));
            field.best = std::min(field.best, peer.loss);
        }
        field.ahead += *level < field.loss ? 1 : 0;
        field.running_ahead += *level < field.loss && running && peer.curve.size() > 1 ? 1 : 0;
    }
    return field;
}

/// Whether stopping a trial that has come this far saves steps, and leaves the study a result.
bool is_worth_pruning(const Spec& spec, const History& history, const PeerComparison& field,
                      std::int64_t reached) {
    const auto is_short_of = [&](double length) {
        return static_cast<double>(reached) < nearly_done_fraction * length;
    };
    if (!field.final_steps.empty()) {
        return is_short_of(median_of(field.final_steps));
    }
    // Each stop starts another trial, and a sampler that learns has nothing to go by yet.
    const bool more_to_come = std::ssize(history) < spec.trials;
    if (more_to_come && has_adaptive_sampler(spec) &&
        std::ranges::count(history, PeerOutcome::pruned, &Observation::outcome) >=
            std::max<std::int64_t>(spec.trials / 10, 1)) {
        return false;
    }
    // Those that run may yet fail, which is worse if no more are to come; or they may break a
    // bound.
    const std::int64_t cap = spec.objective.pattern ? spec.objective.pattern->stop_after : 0;
    return field.running_ahead >= (more_to_come ? 2 : 3) &&
           std::ranges::none_of(spec.metrics,
                                [](const Metric& one) { return one.min || one.max; }) &&
           (cap == 0 || is_short_of(static_cast<double>(cap)));
}

std::string format_loss(const Spec& spec, double loss) {
    return fmt::format("{:.6g}", spec.objective.direction == Direction::minimize ? loss : 0 - loss);
}

/// By the rule alone.
std::string rule_prune_reason(const Spec& spec, const PeerComparison& field, std::int64_t step) {
    const StopEarly& early = spec.stop_early;
    if (std::isinf(field.loss)) {
        return fmt::format("its value at {} is not finite", step_label(spec, step));
    }
    if (early.rule == Rule::median) {
        const double median = median_of(field.peer_losses);
        return field.loss <= median
                   ? ""
                   : fmt::format("{} at {} is worse than the median, {}",
                                 format_loss(spec, field.loss), step_label(spec, step),
                                 format_loss(spec, median));
    }
    const std::int64_t count = std::ssize(field.peer_losses) + 1;
    return field.ahead * early.factor < count
               ? ""
               : fmt::format("{} at {} ranks {} of {}, outside the best 1/{}",
                             format_loss(spec, field.loss), step_label(spec, step), field.ahead + 1,
                             count, early.factor);
}

/// How many whole runs the study can afford to give to trials that are behind. It aims to run a
/// little under half of the steps, or as `factor` has it, and spends early, while the sampler and
/// the forecasts have most to learn.
double spare_run_budget(const Spec& spec, const History& history, std::size_t trial,
                        double length) {
    constexpr double most_in_advance = 10;
    const double share = 1.4 / static_cast<double>(spec.stop_early.factor);
    const auto start = static_cast<double>(spec.stop_early.start - 1);
    double spent = 0;
    for (const Observation& seen : history) {
        const double done = (static_cast<double>(last_step(seen.curve)) - start) / (length - start);
        const bool goes_on = seen.outcome == PeerOutcome::pending && &seen != &history[trial];
        spent += std::clamp(done, goes_on ? 0.5 : 0.0, 1.0);
    }
    const auto begun = static_cast<double>(history.size());
    const double advance = std::clamp(0.6 * share * (spec.trials - begun), 0.0, most_in_advance);
    return (share * begun) + advance - spent - 1;
}

/// The rule's verdict, tempered by how the complete trials' curves went on from this step.
///
/// A sampler that learns proposes mostly good points, so their early order says little. Stopping
/// the slow starters would teach it to avoid them, and so they get the benefit of the doubt while
/// there are steps to spare. Its trials also tend to outrank the older ones, so when there are
/// none, `asha` wants more than a good rank.
std::string predicted_prune_reason(const Spec& spec, const History& history, std::size_t trial,
                                   const PeerComparison& field, std::int64_t step) {
    constexpr double widest_benefit = 2;
    std::string reason = rule_prune_reason(spec, field, step);
    if (field.final_steps.empty() || std::isinf(field.loss)) {
        return reason;
    }
    const double spare = has_adaptive_sampler(spec)
                             ? spare_run_budget(spec, history, trial, median_of(field.final_steps))
                             : 0;
    const bool is_tight =
        has_adaptive_sampler(spec) && spare < 1 && spec.stop_early.rule == Rule::asha;
    if (reason.empty() && !is_tight) {
        return "";
    }
    const EncodedSpace domain(spec);
    const LossPredictor forecast = fit_loss_predictor(domain, history, step);
    if (!forecast) {
        return reason;
    }
    const LossPrediction outlook = forecast(history[trial]);
    if (outlook.loss - (std::min(spare, widest_benefit) * outlook.stddev) <= field.best) {
        return "";
    }
    return !reason.empty() ? reason
                           : fmt::format("{} at {} is not on course to clearly beat {}",
                                         format_loss(spec, field.loss), step_label(spec, step),
                                         format_loss(spec, field.best));
}

} // namespace

std::string reason_to_prune(const Spec& spec, const History& history, std::size_t trial,
                            std::int64_t judged) {
    const StopEarly& early = spec.stop_early;
    const Curve& curve = history.at(trial).curve;
    const std::int64_t fewest = early.rule == Rule::median ? early.min_trials : 1;
    for (auto at = curve.rbegin(); early.uses_curves() && at != curve.rend() && at->step > judged;
         ++at) {
        const std::int64_t previous = std::next(at) == curve.rend() ? 0 : std::next(at)->step;
        if (!is_pruning_step(early, previous, at->step)) {
            continue;
        }
        if (const PeerComparison field = compare_with_peers(spec, history, trial, at->step);
            std::ssize(field.peer_losses) >= fewest) {
            return field.ahead > 0 && is_worth_pruning(spec, history, field, last_step(curve))
                       ? predicted_prune_reason(spec, history, trial, field, at->step)
                       : "";
        }
    }
    return "";
}

} // namespace ztune
