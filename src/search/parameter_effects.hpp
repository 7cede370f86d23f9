#pragma once

#include "spec/spec.hpp"

#include <functional>

namespace ztune {

/// Gives a text that is equal for two points exactly when their jobs are. It may throw `Error`.
using RenderJob = std::function<std::string(const Point&)>;

/// Throws `Error` if no value of some parameter changes the job. A parameter may matter only beside
/// certain values of others, so this looks at `first` and then at a few thousand other points.
void check_parameters_change_the_job(const Spec& spec, const Point& first, const RenderJob& render);

} // namespace ztune
