#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The point for the trial after `history`, from the arguments alone. It is never one that has
/// been tried; nothing means that every point has. The first takes the defaults that there are.
std::optional<Point> suggest(const Space& space, Sampler sampler, std::int64_t seed,
                             const History& history);

/// How many points there are, if that can be counted.
std::optional<std::uint64_t> count_points(const Space& space);

} // namespace ztune
