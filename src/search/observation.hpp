#pragma once

#include "core/point.hpp"

#include <cstdint>
#include <vector>

namespace ztune {

/// What a sampler knows of one trial.
struct Observation {
    enum class Outcome : std::uint8_t {
        measured,
        /// It failed by its own fault, or broke a metric's bound.
        bad,
        pending,
        /// It ended in a way that says nothing about the point.
        unknown,
    };

    Point point;
    Outcome outcome = Outcome::pending;
    /// Lower is better. Counts only when measured.
    double loss = 0;
};

using History = std::vector<Observation>;

} // namespace ztune
