#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// Throws `Error` where no point satisfies the constraints, or none that has the defaults or an
/// entry of `enqueue`. Returns warnings.
Strings check_feasibility(const Spec& spec);

/// A legal point near `from` in which the parameter has this value, if one is quickly found.
std::optional<Point> feasible_point_near(const Spec& spec, const Point& from,
                                         const std::string& parameter, const Value& value);

/// Whether the grid is found to have more legal points than this.
bool grid_exceeds(const Spec& spec, int count);

} // namespace ztune
