#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

using Duration = std::chrono::microseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;
/// The clock for pauses and deadlines, which must not be affected by changes to the system time.
using Clock = std::chrono::steady_clock;

/// Returns the system time at the first call, plus the real time elapsed since. This clock ignores
/// changes to the system clock, and keeps running while the machine is suspended.
Time current_time();
/// Makes `current_time` continue from `now`, to carry on the clock of an earlier process.
void set_current_time(Time now);
/// Returns the system time, for comparison with times from elsewhere, such as a token's expiry.
Time wall_time();
/// Returns a monotonic time that includes suspends and is shared by all processes on this machine.
Duration time_since_boot();

inline double to_seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

/// Formats a time as `2026-01-05T09:00:00.120Z`.
std::string format_time(Time time);
/// Parses an RFC 3339 time.
std::optional<Time> parse_time(std::string_view text);

/// Parses `90`, `90s`, `15m`, `1h30m`, `2d` or `0.5s`, up to a hundred years.
std::optional<Duration> parse_duration(std::string_view text);
/// Rounds a duration for display, as in `1.2s`, `3m05s` or `2h10m`.
std::string format_duration(Duration duration);

} // namespace ztune
