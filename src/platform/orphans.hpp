#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

#include <set>

namespace ztune {

/// A job that has not ended and that a database started, although the file which is now at that
/// database's path does not list it. So the database was deleted, moved or replaced.
struct Orphan {
    JobRef job;
    /// The id of the study that started it.
    std::string study_id;
    /// For a local job, the entry of `job.local.gpus` that it was lent.
    std::string gpu_ids = {}; // NOLINT(readability-redundant-member-init)
};

struct OrphanQuery {
    /// The `JobRef::origin` of the jobs to look for.
    std::string origin;
    /// The names of the jobs that the database lists.
    std::set<std::string> known_jobs;
};

/// Returns the `JobRef::origin` for the jobs that this database starts.
std::string database_origin(const Spec& spec, const std::filesystem::path& database);

/// Asks the back end once. Throws `Unavailable` or `Error` if it does not tell.
std::vector<Orphan> find_orphans(const Spec& spec, const BaseJob& base,
                                 const std::filesystem::path& jobs_folder,
                                 const OrphanQuery& query);

} // namespace ztune
