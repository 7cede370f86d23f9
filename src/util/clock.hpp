#pragma once

#include "util/time.hpp"

// `current_time` returns the system time at its first call, plus the real time elapsed since. It
// ignores changes to the system clock, and keeps running while the machine is suspended.

namespace ztune {

/// Returns the system time, for comparison with times from elsewhere, such as a token's expiry.
Time wall_time();

/// Returns a monotonic time that includes suspends and is shared by all processes on this machine.
Duration time_since_boot();

/// Makes `current_time` continue from `now`, to carry on the clock of an earlier process.
void set_current_time(Time now);

} // namespace ztune
