#pragma once

#include "search/observation.hpp"

#include <optional>

namespace ztune {

/// Returns 0 for an empty curve.
std::int64_t last_step(const Curve& curve);

/// Returns the first step of the window that `smoothed_loss` averages over to reduce noise.
std::int64_t smoothing_start(std::int64_t step);

/// Returns the mean of the curve's loss at `step` and at the steps of `grid` from `from` up to
/// `step`. The curve is interpolated linearly. The result is infinite if the run has diverged at
/// `step`, and nothing if `step` lies outside the curve.
std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step, const Curve& grid,
                                    std::int64_t from);

/// Smooths over the curve's own steps and the full window.
std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step);

/// There must be at least one number, and no NaN.
double median_of(std::vector<double> numbers);

} // namespace ztune
