#pragma once

#include "store/store.hpp"
#include "study/event_loop.hpp"

namespace ztune {

// These functions stop jobs without writing to a database. They return early once `interrupted`
// returns true. If the back end stays down, they stop the jobs that they can and throw
// `BackendDown`.

struct CancelResult {
    /// The names of the jobs that were stopped.
    Strings ended;
    /// The names of the jobs that may still hold resources.
    Strings remaining;
};

/// Removes jobs that no database lists.
CancelResult remove_jobs(Backend& backend, const std::vector<JobRef>& jobs, const TimeSource& now,
                         const InterruptCheck& interrupted);

/// Cancels a study's jobs when its files cannot be written. A job that has ended by itself is kept,
/// so that its result can be collected later.
CancelResult cancel_without_saving(const Store& store, const StudyRecord& study, Backend& backend,
                                   const TimeSource& now, const InterruptCheck& interrupted);

/// Returns the path of the file that records that `cancel_without_saving` cancelled the run's job.
/// The file is empty, so it fits on a full disk.
std::filesystem::path cancel_marker_path(const std::filesystem::path& logs, const Run& run);

} // namespace ztune
