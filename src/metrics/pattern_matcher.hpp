#pragma once

#include "metrics/ansi_stripper.hpp"
#include "metrics/capture.hpp"
#include "metrics/near_misses.hpp"
#include "metrics/reading_collector.hpp"
#include "metrics/similar_lines.hpp"
#include "util/error.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// Applies one pattern to cleaned text as it comes, holding only a bounded part of it.
class PatternMatcher {
public:
    /// Keeps a curve if `early` follows curves.
    PatternMatcher(const MetricPattern& pattern, const StopEarly& stop_early, StudyUnit study);

    /// Says how much of `text` counts: nothing after the line that brings enough readings does.
    std::size_t feed(std::string_view text, RedrawnLines redraws = {});
    PatternResult finish();

    [[nodiscard]] const MetricPattern& pattern() const { return pattern_; }
    [[nodiscard]] const Aggregator& aggregator() const { return readings_.aggregator(); }
    /// The value so far. May be NaN or infinite.
    [[nodiscard]] std::optional<double> value() const;

private:
    [[nodiscard]] bool is_done() const {
        return aggregator().has_enough() || !regex_error_.empty();
    }
    std::size_t feed_lines(std::string_view text);
    std::size_t feed_multiline(std::string_view text);
    /// Takes the matches in whole lines from `at` on, and says where the line that is enough ends.
    std::size_t scan_lines(std::string_view lines, std::size_t at);
    /// Reads clear numbers without the regex, for as long as the pattern's `frame` holds one at
    /// each clue from `word` on. Moves `word` to the first other clue; returns the last match's
    /// end.
    std::size_t scan_simple(const SimplePattern& simple, std::string_view lines, std::size_t& word);
    void flush_pending();
    void clear_pending();
    void limit_pending();
    void drop_pending(std::size_t count);
    void scan_pending(std::size_t stop);
    /// Takes the matches that start before `stop` in the part `line` of `text`, in which the next
    /// clue is at `word`. Returns where the first clue after those matches is.
    std::size_t scan(std::string_view text, Span line, std::size_t stop, std::size_t word);
    /// Takes the values that the regex did not, from after the last match up to `stop`.
    void add_near_misses(std::string_view text, std::size_t stop);
    /// For a pattern across lines, keeps the last near miss in `span` until a match follows it.
    void hold_near_miss(std::string_view text, Span span);
    /// Moves `at` up to where the next match starts or may yet start; true if it is settled.
    bool search_partial(std::string_view lines, std::size_t& at);
    /// Takes the matches that no later line can change, and says how much of `lines` counts.
    std::size_t scan_partial(std::string_view lines);
    /// Takes the last search's match, and moves on past it.
    void add_match(std::string_view text, Span match);
    /// Whether the clear number that ends at `end` is a reading just as it stands.
    [[nodiscard]] bool needs_no_conversion(std::string_view text, std::size_t end) const;
    /// Takes any capture, and returns where its number ends.
    std::size_t add_capture(std::string_view text, const Capture& capture);
    void add(const LogValue& value, const ReadingContext& origin);
    /// Whether the line of this place in the text that is being scanned was drawn over another.
    [[nodiscard]] bool is_redrawn(std::string_view text, std::size_t at) const;
    void record_regex_error(const Error& error, std::string_view text);
    [[nodiscard]] std::string no_match_message() const;

    MetricPattern pattern_;
    std::shared_ptr<CachedPattern> compiled_;
    /// The one that the search goes by.
    const RequiredLiterals* literals_;
    ReadingCollector readings_;
    NearMissFinder misses_;
    SimilarLines similar_lines_;

    /// The unfinished line, or with `multiline` the text not yet searched.
    std::string pending_;
    /// Where in `pending_` searching goes on; what lies before it is context.
    std::size_t resume_ = 0;
    /// Where the text after the last match starts, and how far it was searched for near misses.
    Span unmatched_;

    /// Those of the text that is being fed, and whether the unfinished line is one.
    RedrawnLines redraws_;
    bool pending_is_redrawn_ = false;

    /// Whether a number with nothing after it needs no conversion.
    bool bare_is_identity_ = false;
    /// What followed the last number, if it needed no conversion. Most logs repeat it.
    std::string identity_suffix_;

    /// With `multiline`: the last near miss after the last match, and its line.
    std::optional<NearMiss> held_miss_;
    std::string held_line_;
    std::string regex_error_;
};

} // namespace ztune
