#pragma once

#include "metrics/log_reader.hpp"

namespace ztune {

struct ObjectiveResult {
    /// Exactly one of `value` and `failure` is set.
    std::optional<double> value;
    std::optional<Failure> failure;
    Metrics metrics;
    Caveats caveats;
    /// A missing part of a log could have changed the value, or a metric that has a bound.
    bool gap_matters = false;
};

/// Reorders a job's logs from rank order into the order in which they are searched for readings.
/// The log that gives the objective comes first.
void order_logs(const Spec& spec, std::vector<ParsedLog>& logs);

/// Computes the objective and metrics of a successful job, from logs sorted by `order_logs`.
ObjectiveResult evaluate_objective(const Spec& spec, const Point& point,
                                   const std::vector<ParsedLog>& logs,
                                   std::optional<Duration> duration);

/// Returns the objective's value for a reading of a running job. The result is NaN if the reading
/// is not finite, and nothing if it cannot be computed yet. `metrics` are in the spec's order.
std::optional<double> intermediate_objective(const Spec& spec, const Point& point, double reading,
                                             const std::vector<std::optional<double>>& metrics);

/// These return the unit to show with the objective or a metric, or an empty string if it has none.
std::string objective_unit(const Spec& spec, const ReadingUnits& units);
std::string metric_unit(const Metric& metric, const ReadingUnits& units);

} // namespace ztune
