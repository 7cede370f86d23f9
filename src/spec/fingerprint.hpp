#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// What makes a study's values comparable, with defaults filled in: parameter names, patch,
/// objective and metrics. Budgets, ranges and bounds are no part of it. Nor is the objective's
/// name, or a `unit` that converts nothing, which the study's `units` tell.
Json spec_fingerprint(const Spec& spec, const ReadingUnits& units = {});

} // namespace ztune
