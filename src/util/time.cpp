#include "util/time.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <fmt/chrono.h>

#include <array>
#include <ctime>

namespace ztune {
namespace {

Duration from_seconds(double seconds) {
    return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

/// Parses `Z` or `+09:00`.
std::optional<Duration> zone_offset(const char* zone) {
    std::tm offset{};
    const char* const end = *zone == 'Z' ? zone + 1 : strptime(zone + 1, "%H:%M", &offset);
    if (end == nullptr || *end != '\0') {
        return std::nullopt;
    }
    const Duration size = std::chrono::hours(offset.tm_hour) + std::chrono::minutes(offset.tm_min);
    return *zone == '-' ? -size : size;
}

/// Returns the time at which the machine booted, on the clock of `current_time`.
Time& boot_time() {
    static Time time = wall_time() - time_since_boot();
    return time;
}

} // namespace

Time wall_time() {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Duration time_since_boot() {
    timespec time{};
#ifdef __APPLE__
    ::clock_gettime(CLOCK_MONOTONIC, &time);
#else
    ::clock_gettime(CLOCK_BOOTTIME, &time);
#endif
    return std::chrono::seconds(time.tv_sec) +
           std::chrono::floor<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

Time current_time() {
    const Time boot = boot_time();
    return boot + time_since_boot();
}

void set_current_time(Time now) {
    boot_time() = now - time_since_boot();
}

std::string format_time(Time time) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(time);
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(whole.time_since_epoch().count()),
                       (time - whole) / std::chrono::milliseconds(1));
}

// This runs for each line of a pod's log, and `date::parse` takes seven times as long as strptime.
std::optional<Time> parse_time(std::string_view text) {
    const std::string copy(text);
    std::tm utc{};
    const char* const rest = strptime(copy.c_str(), "%Y-%m-%dT%H:%M:%S", &utc);
    if (rest == nullptr) {
        return std::nullopt;
    }
    const std::string_view tail = rest;
    const std::size_t zone = tail.find_first_of("Z+-");
    if (zone == std::string_view::npos) {
        return std::nullopt;
    }
    const auto seconds = parse_decimal("0" + std::string(tail.substr(0, zone)));
    const auto offset = zone_offset(rest + zone);
    if (!seconds || *seconds >= 1 || !offset) {
        return std::nullopt;
    }
    return Time(std::chrono::seconds(timegm(&utc))) + from_seconds(*seconds) - *offset;
}

std::optional<Duration> parse_duration(std::string_view text) {
    constexpr std::string_view units = "dhms";
    constexpr std::array<double, 4> unit_seconds{86400, 3600, 60, 1};
    constexpr double longest = 100 * 365.25 * 86400;

    const std::string spelled =
        replace_all(lower(text), " ", "") + (parse_decimal(text) ? "s" : "");
    std::string_view rest = spelled;
    double seconds = 0;
    for (std::size_t smallest = 0; !rest.empty();) {
        const std::size_t length = number_length(rest);
        if (length == 0 || length == rest.size() || rest[0] == '-') {
            return std::nullopt;
        }
        const std::size_t unit = units.find(rest[length], smallest);
        if (unit == std::string_view::npos) {
            return std::nullopt;
        }
        seconds += parse_decimal(rest.substr(0, length)).value_or(0) * unit_seconds.at(unit);
        smallest = unit + 1;
        rest.remove_prefix(length + 1);
    }
    if (spelled.empty() || seconds > longest) {
        return std::nullopt;
    }
    return from_seconds(seconds);
}

std::string format_duration(Duration duration) {
    const auto seconds = std::chrono::round<std::chrono::seconds>(duration).count();
    if (seconds < 60) {
        return fmt::format("{:.1f}s", to_seconds(duration));
    }
    if (seconds < 3600) {
        return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
    }
    return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

} // namespace ztune
