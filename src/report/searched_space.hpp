#pragma once

#include "core/parameter.hpp"
#include "core/trial.hpp"

namespace ztune {

/// Returns the space with its ranges and choices widened to hold every trial. A spec may have been
/// narrowed since its first trials ran, and their values still depend on what they ran with.
SearchSpace searched_space(const SearchSpace& present, const std::vector<Trial>& trials);

} // namespace ztune
