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

/// Puts the logs of a job, given in rank order, into the order in which they are consulted, the
/// one that gives the objective first.
void order_logs(const Spec& spec, std::vector<ParsedLog>& logs);

/// The result of a job that succeeded, from its logs in that order.
ObjectiveResult evaluate_objective(const Spec& spec, const Point& point,
                                   const std::vector<ParsedLog>& logs,
                                   std::optional<Duration> duration);

/// The objective's value for a reading during the run: NaN unless that is finite, and nothing while
/// it cannot be worked out. `metrics` are in the spec's order.
std::optional<double> intermediate_objective(const Spec& spec, const Point& point, double reading,
                                             const std::vector<std::optional<double>>& metrics);

/// The units to show with the objective's value and with a metric. Each is empty if it has none.
std::string objective_unit(const Spec& spec, const ReadingUnits& units);
std::string metric_unit(const Metric& metric, const ReadingUnits& units);

/// Why a run with these metrics cannot be the best; empty if it can.
std::string violated_bound(const Spec& spec, const Metrics& metrics);

} // namespace ztune
