#pragma once

#include "patch/isolation/outputs.hpp"

namespace ztune::isolation {

/// Where the job removes a folder that holds an output, or a later program reads that folder as a
/// whole, this makes the folder the output. Throws `Error` if a removal cannot be kept apart.
void widen_outputs(const JobScan& scan, const RunSettings& request, JobWrites& writes);

} // namespace ztune::isolation
