#pragma once

#include "report/summary.hpp"

namespace ztune {

/// How one metric differs between the baseline and the best trial. The values are means of the
/// repeats whenever the objective's value is such a mean.
struct MetricChange {
    /// A change of at least this fraction of the baseline's value causes a caveat.
    static constexpr double large_change = 0.1;

    const Metric* metric = nullptr;
    std::string unit;
    std::optional<double> best;
    std::optional<double> baseline;
    /// The best value minus the baseline's value, as a fraction of the baseline's value.
    std::optional<double> relative_change;
    /// For example, `2.6 times the baseline`. It is empty if there are not two values to compare.
    std::string text;
    /// A short form of `text` for a table column, such as `2.6 times` or `3.0% lower`.
    std::string brief;
    /// The change is large, and neither a bound nor the objective shows that the user wants it.
    bool may_be_regression = false;
    int digits = 0;
};

/// Returns one entry for each of the spec's metrics. The entries point into `summary`.
std::vector<MetricChange> metric_changes(const StudySummary& summary);

/// Returns a line such as `loss: 2.6 (was 1), 2.6 times the baseline` for each metric, if the study
/// has a best trial.
Strings metric_lines(const StudySummary& summary);

} // namespace ztune
