#pragma once

#include "patch/isolation/run_settings.hpp"

namespace ztune::isolation {

/// Gives the run its own port for each one that it listens on, if the request has ports. `scan` is
/// of the job as it is, and is kept so. Throws `Error` where that cannot be done.
void assign_ports(JobScan& scan, const RunSettings& request, JobParts& job, Changes& changes);

} // namespace ztune::isolation
