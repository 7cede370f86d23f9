#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// The objective's loss at one point, as a function of a reading that is a time in any unit.
class TimeObjective {
public:
    /// The objective must outlive this.
    TimeObjective(const Objective& objective, Point point);

    /// NaN where it cannot be worked out, as when it needs a metric.
    [[nodiscard]] double loss_at(double reading);
    /// Whether a longer time is never better, as far as a close scan of all times shows.
    [[nodiscard]] bool is_monotone();
    /// If it is, the reading past which the loss is above this one; nothing if it never is.
    [[nodiscard]] std::optional<double> reading_for(double loss);

private:
    const Objective* objective_;
    Scope scope_;
    /// The loss is the reading itself.
    bool is_identity_;
};

} // namespace ztune
