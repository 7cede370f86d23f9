#pragma once

#include "search/observation.hpp"

#include <optional>

namespace ztune {

/// 0 for an empty curve.
std::int64_t last_step(const Curve& curve);

/// The first step of the stretch before `step` that a level is averaged over, to damp the noise.
std::int64_t smoothing_start(std::int64_t step);

/// A curve's loss at `step`, averaged with its loss at the milestones that `grid` has from `from`
/// on. Between its own milestones a curve is a straight line. The level is infinite where the run
/// has diverged, and nothing before the curve's start or after its end.
std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step, const Curve& grid,
                                    std::int64_t from);

/// The same over the curve's own milestones and the whole window.
std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step);

/// Of at least one number, none of them NaN.
double median_of(std::vector<double> numbers);

} // namespace ztune
