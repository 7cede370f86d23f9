#pragma once

#include "report/insights.hpp"

// The doubts that a report lists about a study and its trials.

namespace ztune {

/// The doubts about the study's answer, that about the gain first. Their messages are `printable`.
Caveats study_caveats(const StudySummary& summary, const Insights& insights);

/// Those of the runs that count for the trial, which are the last attempt at each repeat.
Caveats trial_caveats(const Trial& trial);

/// `trials 1, 4 and 7: ...` for each different caveat of the study's runs.
Strings run_caveat_lines(const StudySummary& summary);

/// The study's caveats and then the runs'. It leaves out those that a report prints beside the
/// gain and the importances.
Strings other_caveat_lines(const StudySummary& summary, const Insights& insights);

/// `kind: message`, for a format that has no fields for the two.
std::string format_with_kind(const Caveat& caveat);

} // namespace ztune
