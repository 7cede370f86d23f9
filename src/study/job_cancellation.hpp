#pragma once

#include "platform/backend.hpp"
#include "store/store.hpp"

#include <functional>

namespace ztune {

// These end jobs without a write to the database. They return early once `leave` is true, and throw
// `BackendDown` where the back end stays down, after they have ended the jobs that they can.

struct CancelResult {
    /// The names of the jobs that were ended.
    Strings ended;
    /// The names of those that may still hold resources.
    Strings remaining;
};

/// Removes jobs that no database lists.
CancelResult remove_jobs(Backend& backend, const std::vector<JobRef>& jobs,
                         const std::function<Time()>& now, const std::function<bool()>& leave);

/// Cancels a study's jobs when its files cannot be written. A job that has ended by itself is kept,
/// so that its result can be collected later.
CancelResult cancel_without_saving(const Store& store, const StudyRecord& study, Backend& backend,
                                   const std::function<bool()>& leave);

/// The empty file that says that `cancel_without_saving` has cancelled the run's job. An empty file
/// fits on a full disk.
std::filesystem::path cancel_marker_path(const std::filesystem::path& logs, const Run& run);

} // namespace ztune
