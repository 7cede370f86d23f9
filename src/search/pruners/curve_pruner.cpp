#include "search/pruners/curve_pruner.hpp"

#include "search/curves.hpp"
#include "search/gp/loss_predictor.hpp"
#include "search/samplers/sampler.hpp"
#include "spec/pattern.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

/// A trial that has run this fraction of its steps is allowed to finish.
constexpr double nearly_done_fraction = 0.8;

/// Returns `reading 3`, or `step 300` if the log numbers its readings.
std::string step_label(const Spec& spec, std::int64_t step) {
    const auto& reading = spec.objective.pattern;
    const bool numbered = reading && compile_pattern(reading->regex).step_group;
    return fmt::format("{} {}", numbered ? "step" : "reading", step);
}

PeerComparison compare_with_peers(const Spec& spec, const History& history, std::size_t trial,
                                  std::int64_t step) {
    PeerComparison peers;
    peers.step = step;
    // Trials may log at different intervals. All curves are therefore smoothed at this trial's
    // steps, and only over a window for which all of them have readings.
    const Curve& grid = history[trial].curve;
    std::int64_t from = smoothing_start(step);
    for (const Observation& peer : history) {
        if (!peer.curve.empty() && peer.curve[0].step <= step) {
            from = std::max(from, peer.curve[0].step);
        }
    }
    peers.loss = smoothed_loss(grid, step, grid, from).value_or(HUGE_VAL);
    for (const Observation& peer : history) {
        const bool complete = peer.outcome == Outcome::complete;
        const bool running = peer.outcome == Outcome::pending;
        const auto peer_loss = smoothed_loss(peer.curve, step, grid, from);
        if (!peer_loss || &peer == &history[trial] ||
            (!complete && !running && peer.outcome != Outcome::pruned) ||
            violated_constraint(spec.constraints, peer.point) != nullptr) {
            continue;
        }
        peers.peer_losses.push_back(*peer_loss);
        if (complete) {
            peers.final_steps.push_back(static_cast<double>(last_step(peer.curve)));
            peers.best = std::min(peers.best, peer.loss);
        }
        peers.ahead += *peer_loss < peers.loss ? 1 : 0;
        peers.running_ahead += *peer_loss < peers.loss && running && peer.curve.size() > 1 ? 1 : 0;
    }
    return peers;
}

/// Returns whether pruning a trial at the step `reached` saves enough steps, and still leaves the
/// study a result.
bool is_worth_pruning(const Spec& spec, const History& history, const PeerComparison& peers,
                      std::int64_t reached) {
    const auto is_short_of = [&](double length) {
        return static_cast<double>(reached) < nearly_done_fraction * length;
    };
    if (!peers.final_steps.empty()) {
        return is_short_of(median_of(peers.final_steps));
    }
    // No peer is complete yet. Each pruned trial is replaced by a new one, which an adaptive
    // sampler would have to choose without any result to learn from.
    const bool more_to_come = std::ssize(history) < spec.trials;
    if (more_to_come && sampler_info(spec).adaptive &&
        std::ranges::count(history, Outcome::pruned, &Observation::outcome) >=
            std::max<std::int64_t>(spec.trials / 10, 1)) {
        return false;
    }
    // The running peers that are ahead may still violate a bound or fail. If no more trials will
    // start, a failure costs more, so more peers must be ahead.
    const std::int64_t cap = spec.objective.stop_after();
    return peers.running_ahead >= (more_to_come ? 2 : 3) && spec.ranking().bounds.empty() &&
           (cap == 0 || is_short_of(static_cast<double>(cap)));
}

/// Returns how many more full runs the study can afford for trials that are behind. With the
/// default `factor`, the study aims to run a little under half of all steps. It spends them early,
/// while the sampler and the predictor have the most to learn.
double spare_run_budget(const Spec& spec, const History& history, std::size_t trial,
                        double length) {
    constexpr double max_advance = 10;
    const double share = 1.4 / static_cast<double>(spec.stop_early.factor);
    const auto start = static_cast<double>(spec.stop_early.start - 1);
    double spent = 0;
    for (const Observation& observation : history) {
        const double done =
            (static_cast<double>(last_step(observation.curve)) - start) / (length - start);
        const bool may_continue =
            observation.outcome == Outcome::pending && &observation != &history[trial];
        spent += std::clamp(done, may_continue ? 0.5 : 0.0, 1.0);
    }
    const auto begun = static_cast<double>(history.size());
    const double advance = std::clamp(0.6 * share * (spec.trials - begun), 0.0, max_advance);
    return (share * begun) + advance - spent - 1;
}

} // namespace

std::string CurvePruner::format_loss(double loss) const {
    // Adding 0 turns a negative zero into a plain one.
    return fmt::format("{:.6g}", spec_->ranking().value(loss) + 0.0);
}

// Adjusts the rule's verdict by how the complete trials' curves continued from this step.
//
// An adaptive sampler proposes mostly good points, so their early ranking says little. Pruning the
// slow starters would teach the sampler to avoid them, so they may continue while the study has
// steps to spare. New trials also tend to outrank older ones, so a good rank may not be enough once
// no steps are left to spare.
std::string CurvePruner::final_verdict(const History& history, std::size_t trial,
                                       const PeerComparison& peers) const {
    constexpr double max_allowance_stddevs = 2;
    std::string reason = verdict(peers);
    if (peers.final_steps.empty()) {
        return reason;
    }
    const bool adaptive = sampler_info(*spec_).adaptive;
    const double spare =
        adaptive ? spare_run_budget(*spec_, history, trial, median_of(peers.final_steps)) : 0;
    const bool is_strict = adaptive && spare < 1 && enforces_step_budget();
    if (reason.empty() && !is_strict) {
        return "";
    }
    const EncodedSpace space(*spec_);
    const LossPredictor predict = fit_loss_predictor(space, history, peers.step);
    if (!predict) {
        return reason;
    }
    const auto [loss, stddev] = predict(history[trial]);
    if (loss - (std::min(spare, max_allowance_stddevs) * stddev) <= peers.best) {
        return "";
    }
    return !reason.empty() ? reason : "is not predicted to clearly beat " + format_loss(peers.best);
}

std::string CurvePruner::reason_to_prune(const History& history, std::size_t trial,
                                         std::int64_t judged) const {
    const Curve& curve = history.at(trial).curve;
    for (auto at = curve.rbegin(); at != curve.rend() && at->step > judged; ++at) {
        const std::int64_t previous = std::next(at) == curve.rend() ? 0 : std::next(at)->step;
        if (at->step < next_check(previous)) {
            continue;
        }
        const PeerComparison peers = compare_with_peers(*spec_, history, trial, at->step);
        if (std::ssize(peers.peer_losses) < min_peers()) {
            continue;
        }
        if (peers.ahead == 0 || !is_worth_pruning(*spec_, history, peers, last_step(curve))) {
            return "";
        }
        if (std::isinf(peers.loss)) {
            return fmt::format("its value at {} is not finite", step_label(*spec_, at->step));
        }
        const std::string reason = final_verdict(history, trial, peers);
        return reason.empty() ? ""
                              : fmt::format("{} at {} {}", format_loss(peers.loss),
                                            step_label(*spec_, at->step), reason);
    }
    return "";
}

} // namespace ztune
