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

/// Applies one pattern to stripped text as it arrives, buffering only a bounded amount.
class PatternMatcher {
public:
    PatternMatcher(const MetricPattern& pattern, const StopEarly& stop_early, StudyUnit study);

    /// Returns how many bytes of `text` count. Nothing counts after the line that reaches
    /// `stop_after`.
    std::size_t feed(std::string_view text, RedrawnLines redraws = {});
    PatternResult finish();

    [[nodiscard]] const MetricPattern& pattern() const { return pattern_; }
    [[nodiscard]] const Aggregator& aggregator() const { return readings_.aggregator(); }
    /// Returns the value so far, which may be NaN or infinite.
    [[nodiscard]] std::optional<double> value() const;

private:
    [[nodiscard]] bool is_done() const {
        return aggregator().has_enough() || !regex_error_.empty();
    }
    std::size_t feed_lines(std::string_view text);
    std::size_t feed_multiline(std::string_view text);
    /// Adds the matches in the complete lines from `at` on. If a line reaches `stop_after`, returns
    /// the end of that line.
    std::size_t scan_lines(std::string_view lines, std::size_t at);
    /// Reads plain numbers without the regex, as long as `simple` matches at each required literal
    /// from `word` on. Moves `word` to the first literal left over, and returns the last match's
    /// end.
    std::size_t scan_simple(const SimplePattern& simple, std::string_view lines, std::size_t& word);
    void flush_pending();
    void clear_pending();
    void limit_pending();
    void drop_pending(std::size_t count);
    void scan_pending(std::size_t stop);
    /// Adds the matches in `line` that start before `stop`. `word` is the offset in `text` of the
    /// next required literal. Returns the offset of the first such literal after the matches.
    std::size_t scan(std::string_view text, Span line, std::size_t stop, std::size_t word);
    /// Adds the near misses between the last match and `stop`.
    void add_near_misses(std::string_view text, std::size_t stop);
    /// For a multiline pattern, remembers the last near miss in `span` until a match follows it.
    void hold_near_miss(std::string_view text, Span span);
    /// Moves `at` to where the next match may start. Returns true if a match was found that later
    /// text cannot change.
    bool search_partial(std::string_view lines, std::size_t& at);
    /// Adds the matches that later lines cannot change, and returns how much of `lines` counts.
    std::size_t scan_partial(std::string_view lines);
    /// Adds the regex's last match, and moves the search position past it.
    void add_match(std::string_view text, Span match);
    /// Returns whether the isolated number that ends at `end` can be used as a reading unchanged.
    [[nodiscard]] bool needs_no_conversion(std::string_view text, std::size_t end) const;
    /// Adds a capture that needs the full parser, and returns the end of its number.
    std::size_t add_capture(std::string_view text, const Capture& capture);
    void add(const LogValue& value, const ReadingContext& origin);
    /// Returns whether the line that contains `at` was drawn over an earlier line.
    [[nodiscard]] bool is_redrawn(std::string_view text, std::size_t at) const;
    void record_regex_error(const Error& error, std::string_view text);
    [[nodiscard]] std::string no_match_message() const;

    MetricPattern pattern_;
    std::shared_ptr<CachedPattern> compiled_;
    /// The set of required literals that is currently searched for.
    const RequiredLiterals* literals_;
    ReadingCollector readings_;
    NearMissFinder misses_;
    SimilarLines similar_lines_;

    /// The unfinished line, or with `multiline` the text not yet searched.
    std::string pending_;
    /// The offset in `pending_` where the search continues. Earlier text is only context.
    std::size_t resume_ = 0;
    /// The text after the last match that has already been searched for near misses.
    Span unmatched_;

    /// The redrawn lines of the text being fed, and whether the unfinished line is redrawn.
    RedrawnLines redraws_;
    bool pending_is_redrawn_ = false;

    /// Whether a number with nothing after it needs no conversion.
    bool bare_is_identity_ = false;
    /// The text after the last number, if that number needed no conversion. Most logs repeat this
    /// text, so later numbers can skip the unit parser.
    std::string identity_suffix_;

    /// With `multiline`: the last near miss after the last match, and its line.
    std::optional<NearMiss> held_miss_;
    std::string held_line_;
    std::string regex_error_;
};

} // namespace ztune
