#include "metrics/log_reader.hpp"

namespace ztune {
namespace {

/// Larger inputs are split, which bounds the size of the buffers.
constexpr std::size_t max_chunk_size = std::size_t{256} << 10U;

/// Returns whether the readings lost in gaps could have changed the aggregated value.
bool gap_can_change(const MetricPattern& pattern, std::int64_t before_first_gap,
                    std::int64_t after_last_gap) {
    if (const std::int64_t needed =
            pattern.aggregation == Aggregation::first ? 1 : pattern.stop_after;
        needed > 0) {
        return before_first_gap < pattern.skip + needed;
    }
    return pattern.aggregation != Aggregation::last || after_last_gap == 0;
}

} // namespace

LogReader::LogReader(const Spec& spec, ReadingUnits* units) {
    if (spec.objective.pattern) {
        const bool is_value = spec.objective.value.text() == "reading";
        objective_.emplace(
            *spec.objective.pattern, spec.stop_early,
            StudyUnit{units, "reading",
                      is_value ? std::optional(spec.objective.direction) : std::nullopt});
    }
    metrics_.reserve(spec.metrics.size());
    for (const Metric& metric : spec.metrics) {
        metrics_.emplace_back(metric.pattern, StopEarly{}, StudyUnit{units, metric.name, {}});
        curve_needs_metrics_ =
            curve_needs_metrics_ ||
            (spec.stop_early.uses_curves() && has(spec.objective.value.names(), metric.name));
    }
}

void LogReader::expect_gap(const LogGap& gap) {
    for (const std::uint64_t offset : {gap.first_at, gap.last_at}) {
        if (gap.kind == GapKind::middle && offset >= bytes_fed_) {
            gaps_ahead_.insert(offset);
        }
    }
}

void LogReader::feed(std::string_view bytes) {
    while (!gaps_ahead_.empty() && *gaps_ahead_.begin() - bytes_fed_ <= bytes.size()) {
        const std::size_t before = gaps_ahead_.extract(gaps_ahead_.begin()).value() - bytes_fed_;
        feed_contiguous(bytes.substr(0, before));
        bytes.remove_prefix(before);
        record_gap();
    }
    feed_contiguous(bytes);
}

void LogReader::record_gap() {
    at_last_gap_ = {reading_count()};
    for (const PatternMatcher& metric : metrics_) {
        at_last_gap_.push_back(metric.aggregator().count());
    }
    if (at_first_gap_.empty()) {
        at_first_gap_ = at_last_gap_;
    }
}

void LogReader::mark_gap_effects(ParsedLog& parsed) const {
    const auto mark = [&](const MetricPattern& pattern, std::size_t index, PatternResult& found) {
        found.gap_matters =
            gap_can_change(pattern, at_first_gap_[index], found.count - at_last_gap_[index]);
    };
    if (objective_) {
        const MetricPattern& pattern = objective_->pattern();
        parsed.ends_in_gap = at_last_gap_[0] == parsed.objective.count;
        if (pattern.stop_after > 0 && at_first_gap_[0] >= pattern.skip + pattern.stop_after) {
            return; // Nothing counts after the objective's last reading, not even for a metric.
        }
        mark(pattern, 0, parsed.objective);
    }
    for (std::size_t i = 0; i < metrics_.size(); ++i) {
        mark(metrics_[i].pattern(), i + 1, parsed.metrics[i]);
    }
}

void LogReader::feed_contiguous(std::string_view bytes) {
    bytes_fed_ += bytes.size();
    for (std::size_t at = 0; at < bytes.size(); at += max_chunk_size) {
        std::string_view text = stripper_.strip(bytes.substr(at, max_chunk_size));
        tail_.feed(text);
        for (std::size_t end = 0;
             curve_needs_metrics_ && (end = text.find('\n')) != std::string_view::npos;
             text.remove_prefix(end + 1)) {
            feed_stripped(text.substr(0, end + 1));
        }
        feed_stripped(text);
    }
}

void LogReader::feed_stripped(std::string_view text) {
    const std::size_t counted =
        objective_ ? objective_->feed(text, stripper_.redraws()) : text.size();
    for (PatternMatcher& metric : metrics_) {
        metric.feed(text.substr(0, counted), stripper_.redraws());
    }
    if (curve_needs_metrics_ && metrics_at_.size() < curve().size()) {
        metrics_at_.resize(curve().size(), metrics_so_far());
    }
}

std::vector<std::optional<double>> LogReader::metrics_at(std::size_t index) const {
    return index < metrics_at_.size() ? metrics_at_[index] : std::vector<std::optional<double>>();
}

std::optional<double> LogReader::reading_so_far() const {
    return objective_ ? objective_->value() : std::nullopt;
}

std::int64_t LogReader::reading_count() const {
    return objective_ ? objective_->aggregator().count() : 0;
}

bool LogReader::has_enough() const {
    return objective_ && objective_->aggregator().has_enough();
}

const Curve& LogReader::curve() const {
    static const Curve none;
    return objective_ ? objective_->aggregator().curve() : none;
}

std::vector<std::optional<double>> LogReader::metrics_so_far() const {
    std::vector<std::optional<double>> values;
    values.reserve(metrics_.size());
    for (const PatternMatcher& metric : metrics_) {
        values.push_back(metric.value());
    }
    return values;
}

ParsedLog LogReader::finish() {
    ParsedLog parsed;
    if (objective_) {
        parsed.objective = objective_->finish();
    }
    for (PatternMatcher& metric : metrics_) {
        parsed.metrics.push_back(metric.finish());
    }
    if (!gaps_ahead_.empty()) {
        record_gap();
    }
    if (!at_first_gap_.empty()) {
        mark_gap_effects(parsed);
    }
    parsed.crash = tail_.crash();
    parsed.last_line = tail_.last_line();
    parsed.out_of_memory = tail_.ends_out_of_memory();
    return parsed;
}

} // namespace ztune
