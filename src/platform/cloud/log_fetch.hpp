#pragma once

#include "platform/backend.hpp"
#include "platform/cloud/rate_limiter.hpp"

namespace ztune::cloud {

/// The line that `JobSchema::add_start_marker` makes a job print. It is left out of the saved log.
constexpr std::string_view start_marker_line = "~ztune~ the container starts";

/// One read of one log stream, from a cursor to the stream's current end.
struct LogFetch {
    /// Sends bytes to the sink. `next` is the cursor after them, or empty if they are provisional.
    void emit(std::string bytes, const std::string& next, bool replaces_log = false);

    std::string id;
    std::string stream;
    /// The stream's rank, counted from 0.
    std::int64_t rank = 0;
    std::int64_t ranks = 1;
    /// `JobSnapshot::last_rank` if this is the last rank, and otherwise empty.
    std::string rank_name;
    std::optional<Time> created;
    bool ended = false;
    RequestPriority priority = RequestPriority::normal;

    /// Entries may arrive out of order for this long, so the order of newer ones is not final.
    Duration grace{};
    /// What to do with entries that are newer than `grace`.
    enum class RecentEntries : std::uint8_t { skip, provisional, commit };
    RecentEntries recent = RecentEntries::skip;

    /// Whether to stop at the first entry of a second attempt.
    bool stop_at_restart = false;

    std::string cursor;
    std::function<void(LogBytes)> sink;
    /// The service's time at the first request of this read.
    std::optional<Time> start_time;
    bool got_bytes = false;
    /// The read stopped at a second attempt.
    bool restarted = false;
};

/// What a log entry reveals about the attempt that wrote it.
struct AttemptMarkers {
    /// The entry announces a start, which happens once in each attempt.
    bool is_start = false;
    /// The machine's id, which contains no space, or an empty string.
    std::string machine;
};

/// Turns log entries, sorted by time, into the bytes of a `LogFetch`. The cursor holds the newest
/// millisecond, the number of entries in that millisecond, and any markers of the first attempt.
class LogEntryReader {
public:
    /// `fetch` must outlive this object.
    explicit LogEntryReader(LogFetch& fetch);

    /// Returns the time from which to request entries, or nothing for the start of the log.
    [[nodiscard]] std::optional<Time> start_time() const;
    void begin_page(Time request_time);
    /// Adds an entry. Returns false if the remaining entries are not needed.
    bool add(Time time, std::string_view text, const AttemptMarkers& markers = {});
    void end_page();

private:
    /// Records the markers, and returns whether they show a second attempt.
    bool shows_restart(const AttemptMarkers& markers);

    LogFetch* fetch_;
    /// The initial cursor's millisecond, and how many of its entries remain to be skipped.
    std::int64_t start_ms_ = 0;
    std::int64_t to_skip_ = 0;
    std::int64_t newest_ms_ = 0;
    std::int64_t count_ = 0;
    std::string committed_;
    std::string provisional_;
    bool in_recent_ = false;
    /// The markers of all entries so far, and of the entries up to the cursor.
    AttemptMarkers markers_;
    AttemptMarkers committed_markers_;
};

} // namespace ztune::cloud
