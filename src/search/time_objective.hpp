#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// The objective's loss at one point, as a function of a reading that is a time in any unit.
class TimeObjective {
public:
    /// The objective must outlive this object.
    TimeObjective(const Objective& objective, Point point);

    /// Returns NaN if the loss cannot be computed, for example because it needs a metric.
    [[nodiscard]] double loss_at(double reading);
    /// Returns whether a longer time is never better, judging by a fine scan of the readings.
    [[nodiscard]] bool is_monotone();
    /// Returns the reading above which the loss exceeds `loss`, or nothing if it never does. The
    /// objective must be monotone.
    [[nodiscard]] std::optional<double> reading_for(double loss);

private:
    const Objective* objective_;
    Scope scope_;
    /// The loss is the reading itself.
    bool is_identity_;
};

} // namespace ztune
