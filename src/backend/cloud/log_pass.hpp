#pragma once

#include "backend/backend.hpp"
#include "backend/cloud/limiter.hpp"

namespace ztune::cloud {

/// The line that a job prints at each start where `Dialect::mark_starts` has edited it. It is left
/// out of the saved log.
constexpr std::string_view start_line = "~ztune~ the container starts";

/// One reading of one log, from a cursor to the log's present end.
struct LogPass {
    /// Passes bytes on. `next` is where reading can go on after them, or empty.
    void give(std::string bytes, const std::string& next, bool anew = false);

    std::string id;
    std::string stream;
    /// Counted from 0, among `ranks`.
    std::int64_t rank = 0;
    std::int64_t ranks = 1;
    /// `Sighting::last_rank`, for that one.
    std::string rank_name;
    std::optional<Time> created;
    bool ended = false;
    Urgency urgency = Urgency::usual;

    /// Entries arrive in any order for this long, so younger ones have no fixed place yet.
    Duration grace{};
    /// What becomes of those.
    enum class Young : std::uint8_t { left, given, settled };
    Young young = Young::left;

    /// Whether to stop at the first entry of a second attempt.
    bool one_attempt = false;

    std::string cursor;
    std::function<void(LogBytes)> taker;
    /// The service's time at its first request, and whether it has given anything.
    std::optional<Time> begun;
    bool grew = false;
    /// It has stopped at a second attempt.
    bool restarted = false;
};

/// What an entry shows about the attempt that wrote it.
struct AttemptSigns {
    /// Each attempt writes one such entry.
    bool is_start = false;
    /// The id of the machine, or empty. It has no blank in it.
    std::string machine;
};

/// Turns entries that come in the order of their times into a pass's bytes. Its cursor is the
/// newest millisecond and the number of entries in it, and then the first attempt's signs if it has
/// shown any.
class EntryReader {
public:
    /// `pass` must outlive this.
    explicit EntryReader(LogPass& pass);

    /// Where to ask from; nothing for the start.
    [[nodiscard]] std::optional<Time> from() const;
    /// A page that was asked for at this time follows.
    void begin_page(Time asked);
    /// False once the rest of the entries is not wanted.
    bool add(Time time, std::string_view text, const AttemptSigns& signs = {});
    void end_page();

private:
    /// Adds these signs to those seen so far, and returns whether they show a second attempt.
    bool shows_restart(const AttemptSigns& signs);

    LogPass* pass_;
    /// The cursor's at the start, and how many entries of that millisecond are still to be skipped.
    std::int64_t first_ = 0;
    std::int64_t to_skip_ = 0;
    std::int64_t newest_ = 0;
    std::int64_t count_ = 0;
    std::string fixed_;
    std::string young_;
    bool past_fixed_ = false;
    /// Those of all entries so far, and those up to the cursor.
    AttemptSigns signs_;
    AttemptSigns fixed_signs_;
};

} // namespace ztune::cloud
