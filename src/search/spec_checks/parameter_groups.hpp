#pragma once

#include "core/parameter.hpp"

namespace ztune {

/// Up to this many parameters are checked one at a time. More are checked together, because
/// rendering a job for each would take quadratic time.
constexpr std::size_t max_checked_singly = 16;

/// Groups the parameters' indices so that all members of a group can change at once: they have the
/// same `when`, and no `when` names them. A group has either one member or more than
/// `max_checked_singly`. The groups are ordered by their first members.
std::vector<std::vector<std::size_t>> parameter_groups(const SearchSpace& space);

} // namespace ztune
