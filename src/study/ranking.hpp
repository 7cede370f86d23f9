#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Lower is better.
double to_loss(const Spec& spec, double value);
Curve to_losses(const Spec& spec, Curve values);

/// Why a run's value does not count: its log has a gap, or it breaks a metric's bound or a
/// constraint that came later.
std::string exclusion_reason(const Spec& spec, const Trial& trial, const Run& run);

/// Whether the trial has a value that counts.
bool is_eligible(const Spec& spec, const Trial& trial);

/// Whether `trial` would be the best in place of `best`, which may be null. The earlier wins a tie.
bool is_better(const Spec& spec, const Trial& trial, const Trial* best);

Observation to_observation(const Spec& spec, const Trial& trial);

} // namespace ztune
