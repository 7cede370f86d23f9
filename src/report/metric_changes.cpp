#include "report/metric_changes.hpp"

#include "metrics/objective.hpp"
#include "report/number_text.hpp"
#include "util/masking.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

std::optional<double> trial_metric(const StudySummary& summary, std::optional<std::size_t> trial,
                                   const Metric& metric) {
    return trial ? metric_value_in(summary.reported_metrics(summary.trials[*trial]), metric.name)
                 : std::nullopt;
}

/// A metric with only a `min` is better when higher, and one with only a `max` when lower.
bool is_known_to_be_better(const Metric& metric, bool rose) {
    return rose ? metric.min && !metric.max : metric.max && !metric.min;
}

void fill_metric_change(const Spec& spec, double before, double after, MetricChange& one) {
    if (before != 0) {
        one.relative_change = (after - before) / std::abs(before);
    }
    one.digits = distinguishing_digits({before, after});
    if (format_value(before, one.digits) == format_value(after, one.digits)) {
        one.text = one.brief = "unchanged";
        return;
    }
    const ValueChange change(before, after, one.unit);
    const std::string_view word = after > before ? "higher" : "lower";
    one.text = change.against_baseline(word);
    one.brief = change.brief(word);
    one.may_be_regression =
        std::abs(one.relative_change.value_or(1)) >= MetricChange::large_change &&
        !is_known_to_be_better(*one.metric, after > before) &&
        !has(spec.objective.value.names(), one.metric->name);
}

} // namespace

std::vector<MetricChange> metric_changes(const StudySummary& summary) {
    std::vector<MetricChange> changes;
    for (const Metric& metric : summary.spec.metrics) {
        MetricChange& one = changes.emplace_back();
        one.metric = &metric;
        one.unit = metric_unit(metric, summary.units);
        one.best = trial_metric(summary, summary.best, metric);
        one.baseline = trial_metric(summary, summary.baseline, metric);
        one.digits = display_digits;
        if (one.best && one.baseline && summary.best != summary.baseline) {
            fill_metric_change(summary.spec, *one.baseline, *one.best, one);
        }
    }
    return changes;
}

Strings metric_lines(const StudySummary& summary) {
    if (!summary.best) {
        return {};
    }
    Strings lines;
    for (const MetricChange& one : metric_changes(summary)) {
        lines.push_back(safe_for_display(one.metric->name) + ": " +
                        format_with_unit(one.best, one.unit, one.digits));
        if (!one.text.empty()) {
            lines.back() += fmt::format(
                " (was {}), {}", format_with_unit(one.baseline, one.unit, one.digits), one.text);
        }
    }
    return lines;
}

} // namespace ztune
