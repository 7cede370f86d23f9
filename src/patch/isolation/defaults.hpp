#pragma once

#include "patch/isolation/run_settings.hpp"

namespace ztune::isolation {

/// Writes into the job the settings that its programs would otherwise take from their own defaults
/// or config files, where these name an output, a tracker's run or a switch that publishes. They
/// keep their values, and are then isolated like any other. Throws `Error` for one that cannot be
/// given from outside.
void add_default_settings(const JobScan& scan, const RunSettings& request, JobParts& job,
                          Changes& changes);

} // namespace ztune::isolation
