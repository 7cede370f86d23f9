#include "platform/cloud/log_fetch.hpp"

#include <fmt/core.h>

namespace ztune::cloud {

using std::chrono::milliseconds;

void LogFetch::emit(std::string bytes, const std::string& next, bool replaces_log) {
    if (bytes.empty() && !replaces_log) {
        return;
    }
    got_bytes = true;
    cursor = next.empty() && !replaces_log ? cursor : next;
    sink({stream, std::move(bytes), next, GapKind::none, replaces_log});
}

LogEntryReader::LogEntryReader(LogFetch& fetch) : fetch_(&fetch) {
    if (const Strings parts = split(fetch.cursor, " "); parts.size() >= 2) {
        start_ms_ = newest_ms_ = parse_integer(parts[0]).value_or(0);
        to_skip_ = count_ = parse_integer(parts[1]).value_or(0);
        markers_ = committed_markers_ = {parts.size() > 2 && parts[2] == "1",
                                         parts.size() > 3 ? parts[3] : ""};
    }
}

std::optional<Time> LogEntryReader::start_time() const {
    return start_ms_ > 0 ? std::optional(Time(milliseconds(start_ms_))) : std::nullopt;
}

void LogEntryReader::begin_page(Time request_time) {
    fetch_->start_time = fetch_->start_time.value_or(request_time);
}

bool LogEntryReader::shows_restart(const AttemptMarkers& markers) {
    if ((markers.is_start && markers_.is_start) ||
        (!markers.machine.empty() && !markers_.machine.empty() &&
         markers.machine != markers_.machine)) {
        return true;
    }
    markers_.is_start = markers_.is_start || markers.is_start;
    markers_.machine = markers.machine.empty() ? markers_.machine : markers.machine;
    return false;
}

bool LogEntryReader::add(Time time, std::string_view text, const AttemptMarkers& markers) {
    const std::int64_t stamp = std::chrono::floor<milliseconds>(time).time_since_epoch().count();
    if (stamp < start_ms_ || (stamp == start_ms_ && to_skip_-- > 0)) {
        return true;
    }
    in_recent_ = in_recent_ || (fetch_->recent != LogFetch::RecentEntries::commit &&
                                time + fetch_->grace + milliseconds(1) > fetch_->start_time);
    // A running job may print faster than ztune reads, so newer entries must not prolong the read.
    if (in_recent_ && (fetch_->recent == LogFetch::RecentEntries::skip ||
                       time > fetch_->start_time.value_or(time) + std::chrono::seconds(1))) {
        return false;
    }
    if (fetch_->stop_at_restart && shows_restart(markers)) {
        fetch_->restarted = true;
        return false;
    }
    const std::string lines = std::string(text) + (text.ends_with('\n') ? "" : "\n");
    (in_recent_ ? provisional_ : committed_) +=
        markers.is_start ? replace_all(lines, std::string(start_marker_line) + "\n", "") : lines;
    if (!in_recent_ && stamp >= newest_ms_) {
        count_ = stamp == newest_ms_ ? count_ + 1 : 1;
        newest_ms_ = stamp;
        committed_markers_ = markers_;
    }
    return true;
}

void LogEntryReader::end_page() {
    std::string cursor = fmt::format("{} {}", newest_ms_, count_);
    if (committed_markers_.is_start || !committed_markers_.machine.empty()) {
        cursor +=
            fmt::format(" {} {}", int{committed_markers_.is_start}, committed_markers_.machine);
    }
    fetch_->emit(std::exchange(committed_, {}), cursor);
    fetch_->emit(std::exchange(provisional_, {}), "");
}

} // namespace ztune::cloud
