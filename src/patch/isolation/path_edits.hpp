#pragma once

#include "patch/isolation/path_plan.hpp"

namespace ztune::isolation {

/// Edits the job until each of its mentions is what the plan expects. Throws `Error` if that cannot
/// be done.
void apply_path_plan(const std::vector<PathEdit>& plan, const RunSettings& request, JobParts& job);

/// A job may rely on its output folder being there. This makes the run's own folder before the
/// job's first command, if the base job's exists. `scan` and `writes` are of the job as it was.
void make_missing_folders(const JobScan& scan, const JobWrites& writes, const RunSettings& request,
                          JobParts& job);

} // namespace ztune::isolation
