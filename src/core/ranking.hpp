#pragma once

#include "core/expression.hpp"
#include "core/trial.hpp"

#include <span>

namespace ztune {

/// An entry of `constraints`: a condition that every point must satisfy.
struct Constraint {
    Expression condition;
    /// `file:line:column`
    std::string location;
};

/// Returns the first constraint that the point does not satisfy, or null.
const Constraint* violated_constraint(std::span<const Constraint> constraints, const Point& point);

/// The range that a metric must lie in for its trial to be eligible. At least one end is set.
struct MetricBound {
    std::string_view metric;
    std::optional<double> min;
    std::optional<double> max;
};

/// Converts a value of the objective to a loss, for which lower is always better.
inline double to_loss(Direction direction, double value) {
    return direction == Direction::minimize ? value : -value;
}

/// Decides which trials can win, and which of two is better. All comparisons of trials go through
/// this type. `Spec::ranking` builds it, and it must not outlive that spec.
struct Ranking {
    Direction direction = Direction::minimize;
    std::span<const Constraint> constraints;
    std::vector<MetricBound> bounds;

    [[nodiscard]] double loss(double value) const { return to_loss(direction, value); }
    /// The run must have a value.
    [[nodiscard]] double loss(const Run& run) const { return loss(run.value.value_or(0)); }
    [[nodiscard]] Curve losses(Curve values) const;
    /// Converts a loss back to a value of the objective.
    [[nodiscard]] double value(double from_loss) const { return to_loss(direction, from_loss); }

    /// These return whether the first value or run is strictly better than the second.
    [[nodiscard]] bool is_better(double a, double b) const { return loss(a) < loss(b); }
    [[nodiscard]] bool is_better(const Run& a, const Run& b) const { return loss(a) < loss(b); }

    /// Describes the first metric that is missing or out of bounds, or returns an empty string.
    [[nodiscard]] std::string violated_bound(const Metrics& metrics) const;
    /// Returns by how much the metrics exceed each bound, or nothing if a bounded metric is
    /// missing.
    [[nodiscard]] std::optional<std::vector<double>> bound_violations(const Metrics& metrics) const;
    /// Returns why a run's value cannot win, or an empty string if it can.
    [[nodiscard]] std::string exclusion_reason(const Trial& trial, const Run& run) const;
    /// Returns whether the trial has a value that can win.
    [[nodiscard]] bool is_eligible(const Trial& trial) const;

    /// Returns whether `trial` is eligible and ranks above `best`, which may be null. The earlier
    /// trial wins a tie.
    [[nodiscard]] bool beats(const Trial& trial, const Trial* best) const;
    /// Returns up to `limit` eligible trials, best first.
    [[nodiscard]] std::vector<const Trial*> best_first(std::vector<const Trial*> trials,
                                                       std::size_t limit = SIZE_MAX) const;
};

template <typename Trials> std::vector<const Trial*> trial_pointers(const Trials& trials) {
    std::vector<const Trial*> addresses;
    addresses.reserve(trials.size());
    for (const Trial& trial : trials) {
        addresses.push_back(&trial);
    }
    return addresses;
}

} // namespace ztune
