#pragma once

#include "extract/cleaner.hpp"
#include "extract/matcher.hpp"
#include "extract/tail.hpp"

namespace ztune {

/// What a spec's patterns found in one log.
struct LogFindings {
    /// The log's stream: a pod's name, or empty.
    std::string stream;
    Found objective;
    /// In the spec's order.
    std::vector<Found> metrics;
    /// The last line with any text.
    std::string last_line;
    /// The log ends with a CUDA out-of-memory error.
    bool out_of_memory = false;
    /// A part of the log is missing, and the objective has no reading after it.
    bool ends_in_gap = false;
};

/// Reads a log of any size, in pieces of any size. Until `finish`, only whole lines count.
/// Once the objective has enough readings, later lines change neither it nor the metrics. All
/// readers share their regexes and buffers, and so must share a thread.
class LogReader {
public:
    explicit LogReader(const Spec& spec);

    void feed(std::string_view bytes);
    /// A part of the log is missing here.
    void note_gap() { readings_at_gap_ = readings(); }
    LogFindings finish();

    /// The objective's readings so far, skipped ones too.
    [[nodiscard]] std::int64_t readings() const;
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
    void feed_clean(std::string_view text);

    std::optional<std::int64_t> readings_at_gap_;
    bool curve_needs_metrics_ = false;
    std::vector<std::vector<std::optional<double>>> metrics_at_;
    Cleaner cleaner_;
    std::optional<Matcher> objective_;
    std::vector<Matcher> metrics_;
    Tail tail_;
};

} // namespace ztune
