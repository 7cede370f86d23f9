#pragma once

#include "spec/spec.hpp"

namespace ztune {

struct TunedRules {
    Patch patch;
    /// Each rule that was left out, as the spec has it.
    Strings dropped;
};

/// The rules that use one of the `tuned` names, and nothing that is a trial's own. The rest, such
/// as a step cap, served only the study.
TunedRules select_tuned_rules(const Patch& patch, const Strings& tuned);

} // namespace ztune
