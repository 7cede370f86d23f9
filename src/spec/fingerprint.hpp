#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// Returns the parts of a spec that must be equal for values to be comparable: the parameter names,
/// patch, objective and metrics, with defaults filled in. It leaves out budgets, ranges, bounds and
/// the objective's name. It also leaves out a `unit` that converts nothing, judging by the `units`
/// that the study has seen.
Json spec_fingerprint(const Spec& spec, const ReadingUnits& units = {});

} // namespace ztune
