#pragma once

#include "report/insights.hpp"

// The caveats (warnings about a result) that a report lists for a study and its trials.

namespace ztune {

/// Returns the caveats about the study's result, starting with the caveat about the gain. Their
/// messages are safe to display.
Caveats study_caveats(const StudySummary& summary, const Insights& insights);

/// Returns the caveats of the trial's runs. Only the last attempt at each repeat counts.
Caveats trial_caveats(const Trial& trial);

/// Returns a line such as `trials 1, 4 and 7: ...` for each distinct caveat of the study's runs.
Strings run_caveat_lines(const StudySummary& summary);

/// Returns the study's caveats, followed by the runs' caveats. Leaves out the caveats that a report
/// already prints beside the gain and the importances.
Strings other_caveat_lines(const StudySummary& summary, const Insights& insights);

/// Returns `kind: message`, for formats that have no separate fields for the two.
std::string format_with_kind(const Caveat& caveat);

} // namespace ztune
