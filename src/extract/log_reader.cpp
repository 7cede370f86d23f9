#include "extract/log_reader.hpp"

namespace ztune {
namespace {

/// The most that is worked on at once, which bounds the buffers.
constexpr std::size_t largest_piece = std::size_t{256} << 10U;

} // namespace

LogReader::LogReader(const Spec& spec) {
    if (spec.objective.reading) {
        objective_.emplace(*spec.objective.reading, spec.stop_early);
    }
    metrics_.reserve(spec.metrics.size());
    for (const Metric& metric : spec.metrics) {
        metrics_.emplace_back(metric.reading);
        curve_needs_metrics_ =
            curve_needs_metrics_ ||
            (spec.stop_early.follows_curves() && has(spec.objective.value.names(), metric.name));
    }
}

void LogReader::feed(std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += largest_piece) {
        std::string_view text = cleaner_.clean(bytes.substr(at, largest_piece));
        tail_.feed(text);
        for (std::size_t end = 0;
             curve_needs_metrics_ && (end = text.find('\n')) != std::string_view::npos;
             text.remove_prefix(end + 1)) {
            feed_clean(text.substr(0, end + 1));
        }
        feed_clean(text);
    }
}

void LogReader::feed_clean(std::string_view text) {
    const std::size_t counted = objective_ ? objective_->feed(text) : text.size();
    for (Matcher& metric : metrics_) {
        metric.feed(text.substr(0, counted));
    }
    if (curve_needs_metrics_ && metrics_at_.size() < curve().size()) {
        metrics_at_.resize(curve().size(), metrics_so_far());
    }
}

std::vector<std::optional<double>> LogReader::metrics_at(std::size_t milestone) const {
    return milestone < metrics_at_.size() ? metrics_at_[milestone]
                                          : std::vector<std::optional<double>>();
}

std::optional<double> LogReader::reading_so_far() const {
    return objective_ ? objective_->value() : std::nullopt;
}

std::int64_t LogReader::readings() const {
    return objective_ ? objective_->tally().count() : 0;
}

bool LogReader::has_enough() const {
    return objective_ && objective_->tally().has_enough();
}

const Curve& LogReader::curve() const {
    static const Curve none;
    return objective_ ? objective_->tally().curve() : none;
}

std::vector<std::optional<double>> LogReader::metrics_so_far() const {
    std::vector<std::optional<double>> values;
    values.reserve(metrics_.size());
    for (const Matcher& metric : metrics_) {
        values.push_back(metric.value());
    }
    return values;
}

LogFindings LogReader::finish() {
    LogFindings findings;
    if (objective_) {
        findings.objective = objective_->finish();
    }
    for (Matcher& metric : metrics_) {
        findings.metrics.push_back(metric.finish());
    }
    findings.ends_in_gap = objective_ && readings_at_gap_ == findings.objective.readings;
    findings.last_line = tail_.last_line();
    findings.out_of_memory = tail_.ends_out_of_memory();
    return findings;
}

} // namespace ztune
