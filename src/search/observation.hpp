#pragma once

#include "core/ranking.hpp"

namespace ztune {

/// What samplers and pruners know about one trial.
struct Observation {
    enum class Outcome : std::uint8_t {
        complete,
        /// The trial has a loss, but violated a metric's bound.
        out_of_bounds,
        /// The trial's own job failed, or a metric that has a bound is missing.
        failed,
        /// `stop_early` ended the trial, so it has only its `curve` or its `seconds`.
        pruned,
        pending,
        /// The trial ended in a way that says nothing about its point.
        unknown,
    };

    Point point;
    Outcome outcome = Outcome::pending;
    /// Lower is better.
    double loss = 0;
    /// By how much the trial exceeds each bound of the metrics. A bound that holds has at most 0.
    std::vector<double> bound_violations;
    // NOLINTNEXTLINE(readability-redundant-member-init)
    Curve curve = {}; ///< The losses so far, if `stop_early` uses curves.
    /// How long the trial's job ran, once it has ended.
    double seconds = 0;

    /// Returns whether `loss` and `bound_violations` are set.
    [[nodiscard]] bool has_loss() const { return outcome <= Outcome::out_of_bounds; }
};

using Outcome = Observation::Outcome;
using History = std::vector<Observation>;

Observation to_observation(const Ranking& ranking, const Trial& trial);

} // namespace ztune
