#pragma once

#include "report/summary.hpp"

namespace ztune {

/// What the best settings do to one metric. The numbers are the means of the repeats wherever the
/// objective's are.
struct MetricChange {
    /// A change by at least this share of the baseline's number is a caveat.
    static constexpr double large_change = 0.1;

    const Metric* metric = nullptr;
    std::string unit;
    std::optional<double> best;
    std::optional<double> baseline;
    /// The best's number minus the baseline's, as a share of the baseline's.
    std::optional<double> relative_change;
    /// `2.6 times the baseline`. It is empty unless two trials' numbers can be compared.
    std::string text;
    /// The same as `2.6 times` or `3.0% lower`, for a column.
    std::string brief;
    /// The change is large, and neither a bound nor the objective shows that it is wanted.
    bool may_be_regression = false;
    int digits = 0;
};

/// One for each of the spec's metrics. The result points into the summary.
std::vector<MetricChange> metric_changes(const StudySummary& summary);

/// `loss: 2.6 (was 1), 2.6 times the baseline` for each metric, if the study has a best trial.
Strings metric_lines(const StudySummary& summary);

} // namespace ztune
