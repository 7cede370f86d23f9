#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Whether the trial has a value and keeps within the metrics' bounds.
bool can_win(const Spec& spec, const Trial& trial);

/// Whether `trial` would be the best in place of `best`, which may be null. The earlier wins a tie.
bool beats(const Spec& spec, const Trial& trial, const Trial* best);

Observation observe(const Spec& spec, const Trial& trial);

} // namespace ztune
