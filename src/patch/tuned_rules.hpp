#pragma once

#include "spec/spec.hpp"

namespace ztune {

struct TunedRules {
    Patch patch;
    /// Each rule that was dropped, as the spec writes it.
    Strings dropped;
};

/// Selects the rules that use a `tuned` name and no `trial.` name. The other rules, such as a limit
/// on steps, were needed only during the study.
TunedRules select_tuned_rules(const Patch& patch, const Strings& tuned);

} // namespace ztune
