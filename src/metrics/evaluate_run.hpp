#pragma once

#include "metrics/log_reader.hpp"

namespace ztune {

/// The result of a run. Exactly one of `value` and `failure` is set.
struct RunResult {
    std::optional<double> value;
    std::optional<Failure> failure;
    Metrics metrics;
    Caveats caveats;
    /// The stream whose log gave the objective, and the node that it was written on.
    std::string stream;
    std::string node;

    /// Copies this result into the run, and marks the run as complete or failed.
    void store_in(Run& run) const;
};

/// Decides the result of a run from how its job ended and from its logs, which must be in rank
/// order. The commands `run`, `rescore` and `check` all use this function.
RunResult evaluate_run(const Spec& spec, const Point& point, const JobOutcome& job,
                       std::vector<ParsedLog> logs);

} // namespace ztune
