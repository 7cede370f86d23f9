#pragma once

#include "core/trial.hpp"

#include <cstdint>
#include <vector>

namespace ztune {

/// What a sampler knows of one trial.
struct Observation {
    enum class Outcome : std::uint8_t {
        complete,
        /// It has a loss, but broke a metric's bound.
        out_of_bounds,
        /// It failed by its own fault, or lacks a metric that has a bound.
        failed,
        /// `stop_early` ended it, so it has only its `curve` or its `seconds`.
        pruned,
        pending,
        /// It ended in a way that says nothing about the point.
        unknown,
    };

    Point point;
    Outcome outcome = Outcome::pending;
    /// Lower is better.
    double loss = 0;
    /// By how much it exceeds each bound of the metrics; at most 0 where it keeps within.
    std::vector<double> bound_violations;
    // NOLINTNEXTLINE(readability-redundant-member-init)
    Curve curve = {}; ///< its losses so far, where `stop_early` goes by those
    /// How long its job ran, once it has ended.
    double seconds = 0;

    /// Whether `loss` and `excesses` count.
    [[nodiscard]] bool has_loss() const { return outcome <= Outcome::out_of_bounds; }
};

using History = std::vector<Observation>;

} // namespace ztune
