#pragma once

#include "extract/near_misses.hpp"
#include "extract/nearest_line.hpp"
#include "extract/tally.hpp"
#include "util/error.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// What one pattern found in one log.
struct Found {
    /// Skipped ones too.
    std::int64_t readings = 0;
    /// May be NaN or infinite.
    std::optional<double> value;
    /// Why there is no value.
    std::string problem;
    /// At most one of each kind, each showing a line.
    Caveats caveats;
    /// Its whole lines have as many readings as `stop_after` asks for. A line without an end may
    /// have been cut short, within its number too, when the job was killed.
    bool enough = false;
    /// The readings that `skip` left.
    std::int64_t kept = 0;
    /// Readings in a missing part of the log could have changed the value.
    bool gap_matters = false;
};

/// Applies one pattern to cleaned text as it comes, holding only a bounded part of it.
class Matcher {
public:
    /// Keeps a curve if `early` follows curves.
    explicit Matcher(const Reading& reading, const StopEarly& early = {});

    /// Says how much of `text` counts: nothing after the line that brings enough readings does.
    std::size_t feed(std::string_view text);
    Found finish();

    [[nodiscard]] const Reading& reading() const { return reading_; }
    [[nodiscard]] const Tally& tally() const { return tally_; }
    /// The value so far. May be NaN or infinite.
    [[nodiscard]] std::optional<double> value() const;

private:
    [[nodiscard]] bool is_done() const { return tally_.has_enough() || !gave_up_.empty(); }
    [[nodiscard]] bool ends_not_finite() const;
    std::size_t feed_lines(std::string_view text);
    std::size_t feed_across_lines(std::string_view text);
    /// Takes the matches in whole lines from `at` on, and says where the line that is enough ends.
    std::size_t scan_lines(std::string_view lines, std::size_t at);
    /// Reads clear numbers without the regex, for as long as the pattern's `frame` holds one at
    /// each clue from `word` on. Moves `word` to the first other clue; returns the last match's
    /// end.
    std::size_t take_framed(const Frame& frame, std::string_view lines, std::size_t& word);
    void end_pending();
    void forget_pending();
    void make_room();
    void drop(std::size_t count);
    void scan_pending(std::size_t stop);
    /// Takes the matches that start before `stop` in the part `line` of `text`, in which the next
    /// clue is at `word`. Returns where the first clue after those matches is.
    std::size_t scan(std::string_view text, Span line, std::size_t stop, std::size_t word);
    /// Whether the rest of that line, after the last match, can hold a near miss.
    [[nodiscard]] bool may_miss(std::string_view text, Span line, std::size_t stop,
                                std::size_t word) const;
    /// Moves `at` up to where the next match starts or may yet start; true if it is settled.
    bool search_growing(std::string_view lines, std::size_t& at);
    /// Takes the matches that no later line can change, and says how much of `lines` counts.
    std::size_t scan_growing(std::string_view lines);
    /// Takes the last search's match, and moves on past it.
    void step(std::string_view text, Span match, std::size_t stop);
    /// False where the match holds no number.
    bool take(std::string_view text, Span match);
    /// The same for a capture that is not a clear number.
    bool take_unclear(std::string_view text, Span match, Span group);
    void give_up(const Error& error, std::string_view text);
    [[nodiscard]] std::string problem() const;

    Reading reading_;
    std::shared_ptr<Prepared> prepared_;
    /// The one that the search goes by.
    const Clue* clue_;
    Tally tally_;
    NearMisses misses_;
    NearestLine nearest_;

    /// The unfinished line, or with `multiline` the text not yet searched.
    std::string pending_;
    /// Where in `pending_` searching goes on; what lies before it is context.
    std::size_t resume_ = 0;
    /// Where the text after the last match starts, and how far it was searched for near misses.
    Span passed_;

    std::string gave_up_;
    std::string partial_line_;
    std::string not_number_line_;
    std::string thousands_line_;
    bool decimal_commas_ = false;
};

} // namespace ztune
