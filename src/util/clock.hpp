#pragma once

#include "util/time.hpp"

// `current_time` is the system's time when the process first asks, plus the time that has really
// passed since. Setting the system's clock does not move it, and it goes on during a suspend.

namespace ztune {

/// The system's clock, for comparison with times that others have given, such as a token's expiry.
Time wall_time();

/// A monotonic time that all processes of this machine share, and that includes suspends.
Duration time_since_boot();

/// Makes `current_time` go on from `now`, so that it continues the clock of an earlier process.
void set_current_time(Time now);

} // namespace ztune
