#pragma once

#include "spec/spec.hpp"

#include <functional>

// Checks that find mistakes in a spec's search space before the first job is submitted.

namespace ztune {

/// Throws `Error` if the constraints rule out every point, the defaults, or an entry of `enqueue`.
/// Returns warnings.
Strings check_feasibility(const Spec& spec);

/// Returns true if a bounded search finds more than `count` feasible points on the grid.
bool grid_exceeds(const Spec& spec, int count);

/// Calls `test` with feasible points near `first`. Together the points cover every choice of every
/// parameter, and every parameter that has a `when`, as far as the constraints allow. If `test`
/// throws `Error`, this function throws an `Error` that names the value at fault.
void test_each_choice(const Spec& spec, const Point& first,
                      const std::function<void(const Point&)>& test);

/// Renders a point's job as text. Two texts are equal exactly when the jobs are. It may throw
/// `Error`.
using RenderJob = std::function<std::string(const Point&)>;

/// Throws `Error` if some parameter never changes the job. A parameter may matter only with certain
/// values of the others, so the check tries `first` and then a few thousand other points.
void check_parameters_change_the_job(const Spec& spec, const Point& first, const RenderJob& render);

} // namespace ztune
