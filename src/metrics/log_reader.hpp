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
    /// The last line that is not blank.
    std::string last_line;
    /// The log ends with a CUDA out-of-memory error.
    bool out_of_memory = false;
    CrashEvidence crash;
    /// A part of the log is missing, and the objective has no reading after it.
    bool ends_in_gap = false;
};

/// Applies a spec's patterns to a log of any size, which arrives in chunks of any size. Until
/// `finish` is called, only complete lines count. Once the objective has `stop_after` readings,
/// later lines change neither the objective nor the metrics. All readers share regexes and buffers,
/// so they must run on one thread.
class LogReader {
public:
    /// `units` holds the study's units, and must outlive the reader. The first reader to see a
    /// reading records its unit there, and all readers convert to that unit. If `units` is null,
    /// the log is read independently of any study.
    explicit LogReader(const Spec& spec, ReadingUnits* units = nullptr);

    void feed(std::string_view bytes);
    /// Records where parts of the log are missing. Call it before feeding the bytes after the gap.
    void expect_gap(const LogGap& gap);
    ParsedLog finish();

    /// Returns the number of the objective's readings so far, including skipped ones.
    [[nodiscard]] std::int64_t reading_count() const;
    /// Returns whether the objective has `stop_after` readings.
    [[nodiscard]] bool has_enough() const;
    /// Returns the objective's aggregated reading at each step that `stop_early` checks. The curve
    /// is empty unless `spec.stop_early.uses_curves()`.
    [[nodiscard]] const Curve& curve() const;
    /// Returns each metric's value so far, in the spec's order.
    [[nodiscard]] std::vector<std::optional<double>> metrics_so_far() const;
    /// Returns the metrics at the curve's point `index`, or no values if the objective uses none.
    [[nodiscard]] std::vector<std::optional<double>> metrics_at(std::size_t index) const;
    /// Returns the aggregate of the objective's readings so far.
    [[nodiscard]] std::optional<double> reading_so_far() const;

private:
    /// The numbers of readings at some point in the log: first the objective's, then each metric's.
    using Counts = std::vector<std::int64_t>;

    void feed_contiguous(std::string_view bytes);
    void feed_stripped(std::string_view text);
    void record_gap();
    void mark_gap_effects(ParsedLog& parsed) const;

    std::uint64_t bytes_fed_ = 0;
    /// The byte offsets of the gaps that have not been reached yet.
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
