#pragma once

#include "metrics/ansi_stripper.hpp"
#include "metrics/log_tail.hpp"
#include "metrics/pattern_matcher.hpp"

#include <set>

namespace ztune {

/// What a spec's patterns found in one log.
struct ParsedLog {
    /// The log's stream: a pod's name, or empty.
    std::string stream;
    PatternResult objective;
    /// In the spec's order.
    std::vector<PatternResult> metrics;
    /// The last line with any text.
    std::string last_line;
    /// The log ends with a CUDA out-of-memory error.
    bool out_of_memory = false;
    CrashEvidence crash;
    /// A part of the log is missing, and the objective has no reading after it.
    bool ends_in_gap = false;
};

/// Reads a log of any size, in pieces of any size. Until `finish`, only whole lines count.
/// Once the objective has enough readings, later lines change neither it nor the metrics. All
/// readers share their regexes and buffers, and so must share a thread.
class LogReader {
public:
    /// `units` are those of the study, and must outlive this. The first reader to see a reading
    /// adds its unit, and every reader converts to it. Without them, the log stands alone.
    explicit LogReader(const Spec& spec, ReadingUnits* units = nullptr);

    void feed(std::string_view bytes);
    /// Says where parts of the log are missing. Call it before the bytes after them are fed.
    void expect_gap(const LogGap& gap);
    ParsedLog finish();

    /// The objective's readings so far, skipped ones too.
    [[nodiscard]] std::int64_t reading_count() const;
    /// Whether the objective has as many as `stop_after` asks for.
    [[nodiscard]] bool has_enough() const;
    /// The objective's `take` over the readings kept so far, at each milestone of `stop_early`;
    /// empty unless `spec.stop_early.follows_curves()`.
    [[nodiscard]] const Curve& curve() const;
    /// Each metric's value so far, in the spec's order.
    [[nodiscard]] std::vector<std::optional<double>> metrics_so_far() const;
    /// The same as they stood at this milestone of the curve; empty unless the objective uses any.
    [[nodiscard]] std::vector<std::optional<double>> metrics_at(std::size_t milestone) const;
    /// The objective's `take` over the readings kept so far.
    [[nodiscard]] std::optional<double> reading_so_far() const;

private:
    /// How many readings the objective and then each metric had at some place in the log.
    using Counts = std::vector<std::int64_t>;

    void feed_contiguous(std::string_view bytes);
    void feed_stripped(std::string_view text);
    void record_gap();
    void mark_gap_effects(ParsedLog& parsed) const;

    std::uint64_t bytes_fed_ = 0;
    /// The places of the gaps that are still to come.
    std::set<std::uint64_t> gaps_ahead_;
    /// Both are empty until a gap is passed.
    Counts at_first_gap_;
    Counts at_last_gap_;
    bool curve_needs_metrics_ = false;
    std::vector<std::vector<std::optional<double>>> metrics_at_;
    AnsiStripper stripper_;
    std::optional<PatternMatcher> objective_;
    std::vector<PatternMatcher> metrics_;
    LogTail tail_;
};

} // namespace ztune
