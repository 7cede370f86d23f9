#pragma once

#include "store/store.hpp"

namespace ztune {

struct RescoreResult {
    /// The number of runs whose logs were read, and how many of them have a new result.
    int read = 0;
    int changed = 0;
    /// If the spec gives no run a value, nothing is stored, and this says why the first run has
    /// none.
    std::string error;
};

/// Returns whether the run's job produced a result and left a log.
bool can_rescore(const Run& run);

/// Makes `source` the study's spec, and recomputes each run's result from its saved logs, in one
/// commit. Throws `Error`, and changes nothing, if a log is missing or the spec differs in more
/// than scoring.
RescoreResult rescore(Store& store, StudyRecord& study, SpecSource source);

/// Recomputes and commits the result of a run whose saved logs have changed. Returns whether the
/// result is different.
bool rescore_run(Store& store, const StudyRecord& study, const Spec& spec, Trial& trial, Run& run);

/// Updates the stored results before a study continues. It calls `objective.exec` again on the logs
/// for which the hook failed, because the hook may have been fixed. It also recomputes values that
/// were stored before format 5, so that they are comparable with new values.
void refresh_results(Store& store, const StudyRecord& study, const Spec& spec);

} // namespace ztune
