#include "report/metric_changes.hpp"

#include "extract/score.hpp"
#include "report/number_text.hpp"
#include "util/masking.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

std::optional<double> metric_of(const Summary& summary, std::optional<std::size_t> trial,
                                const Metric& metric) {
    return trial ? metric_in(summary.metrics_of(summary.trials[*trial]), metric) : std::nullopt;
}

/// A metric with only a `min` is better when higher, and one with only a `max` when lower.
bool is_known_to_be_better(const Metric& metric, bool rose) {
    return rose ? metric.min && !metric.max : metric.max && !metric.min;
}

void compare(const Spec& spec, double before, double after, MetricChange& one) {
    if (before != 0) {
        one.share = (after - before) / std::abs(before);
    }
    one.digits = digits_to_tell_apart({before, after});
    if (shown(before, one.digits) == shown(after, one.digits)) {
        one.text = one.brief = "unchanged";
        return;
    }
    const Change change(before, after, one.unit);
    const std::string_view word = after > before ? "higher" : "lower";
    one.text = change.against_baseline(word);
    one.brief = change.brief(word);
    one.may_be_a_cost = std::abs(one.share.value_or(1)) >= MetricChange::large_share &&
                        !is_known_to_be_better(*one.metric, after > before) &&
                        !has(spec.objective.value.names(), one.metric->name);
}

} // namespace

std::vector<MetricChange> metric_changes(const Summary& summary) {
    std::vector<MetricChange> changes;
    for (const Metric& metric : summary.spec.metrics) {
        MetricChange& one = changes.emplace_back();
        one.metric = &metric;
        one.unit = metric_unit(metric, summary.units);
        one.best = metric_of(summary, summary.best, metric);
        one.baseline = metric_of(summary, summary.baseline, metric);
        one.digits = usual_digits;
        if (one.best && one.baseline && summary.best != summary.baseline) {
            compare(summary.spec, *one.baseline, *one.best, one);
        }
    }
    return changes;
}

Strings metric_lines(const Summary& summary) {
    if (!summary.best) {
        return {};
    }
    Strings lines;
    for (const MetricChange& one : metric_changes(summary)) {
        lines.push_back(displayed(one.metric->name) + ": " +
                        with_unit(one.best, one.unit, one.digits));
        if (!one.text.empty()) {
            lines.back() += fmt::format(" (was {}), {}",
                                        with_unit(one.baseline, one.unit, one.digits), one.text);
        }
    }
    return lines;
}

} // namespace ztune
