#pragma once

#include "patch/isolation/request.hpp"

namespace ztune::isolation {

/// Turns publishing off, and gives the run a tracker run of its own. `scan` is of the job as it is,
/// and is kept so. Throws `Error` where that cannot be done.
void stop_side_effects(Scan& scan, const Request& request, Job& job, Changes& changes);

} // namespace ztune::isolation
