#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The point for the trial after `history`, from the arguments alone. It is legal, and never one
/// that has been tried; nothing means that no such point was found. The first takes the defaults
/// that there are, and the next the spec's `enqueue`. Each of `earlier` is the trials of another
/// study, to learn from.
std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier = {});

/// The default of each parameter that has one.
Point defaults_of(const Space& space);

/// A legal point with the values of `held`, if one can be found. With `insist` it has them all;
/// otherwise those that are present in it.
std::optional<Point> any_point(const Spec& spec, const Point& held, bool insist);

} // namespace ztune
