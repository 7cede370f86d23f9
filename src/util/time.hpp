#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

using Duration = std::chrono::microseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;
/// For pauses and deadlines, which a change of the date must not move.
using Clock = std::chrono::steady_clock;

Time current_time();

inline double to_seconds(Duration duration) {
    return std::chrono::duration<double>(duration).count();
}

/// `2026-01-05T09:00:00.120Z`
std::string format_time(Time time);
/// An RFC 3339 time.
std::optional<Time> parse_time(std::string_view text);

/// `90`, `90s`, `15m`, `1h30m`, `2d`, `0.5s`; at most a hundred years.
std::optional<Duration> parse_duration(std::string_view text);
/// Rounded for people: `1.2s`, `3m05s`, `2h10m`.
std::string format_duration(Duration duration);

} // namespace ztune
