#pragma once

#include "search/observation.hpp"

#include <optional>

namespace ztune {

/// 0 for an empty curve.
std::int64_t last_step(const Curve& curve);

/// A curve's loss at one of its milestones, averaged with those just before to damp the noise.
/// It is infinite where the run has diverged, and nothing where there is no such milestone.
std::optional<double> level_at(const Curve& curve, std::int64_t step);

/// Of at least one number, none of them NaN.
double median_of(std::vector<double> numbers);

} // namespace ztune
