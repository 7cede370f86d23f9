#pragma once

#include "platform/backend.hpp"
#include "platform/cloud/rate_limiter.hpp"

namespace ztune::cloud {

/// The line that a job prints at each start where `Dialect::add_start_marker` has edited it. It is
/// left out of the saved log.
constexpr std::string_view start_marker_line = "~ztune~ the container starts";

/// One reading of one log, from a cursor to the log's present end.
struct LogFetch {
    /// Passes bytes on. `next` is where reading can go on after them, or empty.
    void emit(std::string bytes, const std::string& next, bool replaces_log = false);

    std::string id;
    std::string stream;
    /// Counted from 0, among `ranks`.
    std::int64_t rank = 0;
    std::int64_t ranks = 1;
    /// `Sighting::last_rank`, for that one.
    std::string rank_name;
    std::optional<Time> created;
    bool ended = false;
    RequestPriority priority = RequestPriority::normal;

    /// Entries arrive in any order for this long, so younger ones have no fixed place yet.
    Duration grace{};
    /// What becomes of those.
    enum class RecentEntries : std::uint8_t { skip, provisional, commit };
    RecentEntries recent = RecentEntries::skip;

    /// Whether to stop at the first entry of a second attempt.
    bool stop_at_restart = false;

    std::string cursor;
    std::function<void(LogBytes)> sink;
    /// The service's time at its first request, and whether it has given anything.
    std::optional<Time> start_time;
    bool got_bytes = false;
    /// It has stopped at a second attempt.
    bool restarted = false;
};

/// What an entry shows about the attempt that wrote it.
struct AttemptMarkers {
    /// Each attempt writes one such entry.
    bool is_start = false;
    /// The id of the machine, or empty. It has no blank in it.
    std::string machine;
};

/// Turns entries that come in the order of their times into a pass's bytes. Its cursor is the
/// newest millisecond and the number of entries in it, and then the first attempt's signs if it has
/// shown any.
class LogEntryReader {
public:
    /// `pass` must outlive this.
    explicit LogEntryReader(LogFetch& fetch);

    /// Where to ask from; nothing for the start.
    [[nodiscard]] std::optional<Time> start_time() const;
    /// A page that was asked for at this time follows.
    void begin_page(Time request_time);
    /// False once the rest of the entries is not wanted.
    bool add(Time time, std::string_view text, const AttemptMarkers& markers = {});
    void end_page();

private:
    /// Adds these signs to those seen so far, and returns whether they show a second attempt.
    bool shows_restart(const AttemptMarkers& markers);

    LogFetch* fetch_;
    /// The cursor's at the start, and how many entries of that millisecond are still to be skipped.
    std::int64_t start_ms_ = 0;
    std::int64_t to_skip_ = 0;
    std::int64_t newest_ms_ = 0;
    std::int64_t count_ = 0;
    std::string committed_;
    std::string provisional_;
    bool in_recent_ = false;
    /// Those of all entries so far, and those up to the cursor.
    AttemptMarkers markers_;
    AttemptMarkers committed_markers_;
};

} // namespace ztune::cloud
