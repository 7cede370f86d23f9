#pragma once

#include "patch/isolation/run_settings.hpp"

namespace ztune::isolation {

/// Turns publishing off, and gives the run a tracker run of its own. `scan` is of the job as it is,
/// and is kept so. Throws `Error` where that cannot be done.
void disable_side_effects(JobScan& scan, const RunSettings& request, JobParts& job,
                          Changes& changes);

} // namespace ztune::isolation
