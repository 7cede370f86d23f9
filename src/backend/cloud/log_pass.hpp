#pragma once

#include "backend/backend.hpp"
#include "backend/cloud/limiter.hpp"

namespace ztune::cloud {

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

    std::string cursor;
    std::function<void(LogBytes)> taker;
    /// The service's time at its first request, and whether it has given anything.
    std::optional<Time> begun;
    bool grew = false;
};

/// Turns entries that come in the order of their times into a pass's bytes. Its cursor is the
/// newest millisecond and the number of entries in it.
class EntryReader {
public:
    /// `pass` must outlive this.
    explicit EntryReader(LogPass& pass);

    /// Where to ask from; nothing for the start.
    [[nodiscard]] std::optional<Time> from() const;
    /// A page that was asked for at this time follows.
    void begin_page(Time asked);
    /// False once the entries are too young to be wanted.
    bool add(Time time, std::string_view text);
    void end_page();

private:
    LogPass* pass_;
    /// The cursor's at the start, and how many entries of that millisecond are still to be skipped.
    std::int64_t first_ = 0;
    std::int64_t to_skip_ = 0;
    std::int64_t newest_ = 0;
    std::int64_t count_ = 0;
    std::string fixed_;
    std::string young_;
    bool past_fixed_ = false;
};

} // namespace ztune::cloud
