#pragma once

#include "spec/spec.hpp"
#include "store/store.hpp"
#include "study/event_loop.hpp"

namespace ztune {

// These functions do nothing unless the back end's jobs and log lines can appear late. They return
// early once `interrupted` returns true, and throw `BackendDown` if the back end stays down.

/// Makes the back end look for duplicate jobs in the background from now on.
void start_duplicate_scan(const Store& store, const StudyRecord& study, Backend& backend);
/// Waits until the back end has completed one more scan. Returns false if it was interrupted.
bool cancel_duplicates(const Store& store, const StudyRecord& study, Backend& backend,
                       const TimeSource& now, const InterruptCheck& interrupted);

enum class SyncResult : std::uint8_t { unchanged, changed, interrupted };

/// Downloads each log again, corrects the runs whose logs have grown, and calls
/// `cancel_duplicates`. Call this after the study has ended and its duplicates are cancelled. Each
/// run is marked in the database, so later calls skip its logs.
SyncResult sync_late_logs(Store& store, const StudyRecord& study, const Spec& spec,
                          Backend& backend, const TimeSource& now,
                          const InterruptCheck& interrupted);

} // namespace ztune
