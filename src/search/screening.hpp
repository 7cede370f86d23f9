#pragma once

#include "search/parameter_effects.hpp"

#include <set>

namespace ztune {

/// The names of parameters that are shown to change the job, by a fixed number of jobs for each
/// large group of them. It may miss some that do, such as one that matters only beside another.
std::set<std::string> screen_for_effects(const Spec& spec, const Point& first,
                                         const RenderJob& render);

} // namespace ztune
