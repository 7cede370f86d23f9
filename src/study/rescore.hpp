#pragma once

#include "store/store.hpp"

namespace ztune {

struct RescoreResult {
    /// The runs whose logs were read, and those of them that now have another result.
    int read = 0;
    int changed = 0;
    /// Set, and nothing is stored, where the spec gives no run a value: why the first has none.
    std::string error;
};

/// Whether its job ran to a result, and left a log.
bool can_rescore(const Run& run);

/// Makes `source` the study's spec, and gives each run the result that this reads in its saved
/// logs, in one commit. Throws `Error`, and changes nothing, if more than the reading of logs
/// differs or a log is missing.
RescoreResult rescore(Store& store, StudyRecord& study, SpecSource source);

/// Gives one run, whose saved logs have changed, the result that they now hold, and commits it.
/// Returns whether that is another one.
bool rescore_run(Store& store, const StudyRecord& study, const Spec& spec, Trial& trial, Run& run);

/// Prepares the stored runs for a study that goes on. It calls `objective.exec` again on the logs
/// for which it failed, as the hook may have been mended. It also reads again the logs whose
/// values were stored before format 5, so that those are comparable with the values to come.
void refresh_results(Store& store, const StudyRecord& study, const Spec& spec);

} // namespace ztune
