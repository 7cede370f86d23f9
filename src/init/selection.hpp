#pragma once

#include "init/draft.hpp"

namespace ztune::init {

/// Makes the likeliest proposal the objective that some fit rule of the draft bears on, else the
/// job's duration, and activates the rules that bear on it. A draft that already tunes
/// something keeps its rules as they are.
void select_objective_and_rules(const std::vector<Setting>& settings, ObjectiveCandidates proposals,
                                Draft& draft);

} // namespace ztune::init
