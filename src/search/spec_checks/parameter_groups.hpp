#pragma once

#include "core/parameter.hpp"

namespace ztune {

/// Up to this many parameters are checked one at a time. More are checked together, since a job
/// for each would make the time grow with the square of their number.
constexpr std::size_t max_checked_singly = 16;

/// The parameters' indices, in groups whose members can all change at once, since they have the
/// same `when` and are named in none. A group has one member, or more than `most_checked_singly`.
/// The groups are in the order of their first members.
std::vector<std::vector<std::size_t>> parameter_groups(const SearchSpace& space);

} // namespace ztune
