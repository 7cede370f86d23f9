#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// What makes a study's values comparable, with defaults filled in: parameter names, patch,
/// objective and metrics. Budgets, ranges and bounds are no part of it.
Json meaning_of(const Spec& spec);

} // namespace ztune
