#pragma once

#include "metrics/log_reader.hpp"

namespace ztune {

/// What a run is worth. Exactly one of `value` and `failure` is set.
struct RunResult {
    std::optional<double> value;
    std::optional<Failure> failure;
    Metrics metrics;
    Caveats caveats;
    /// The stream whose log gave the objective, and the node that it was written on.
    std::string stream;
    std::string node;

    /// Makes the run complete or failed with this result.
    void store_in(Run& run) const;
};

/// Decides the result of a run from how its job ended and from what its logs hold. `run`,
/// `rescore` and `check` all decide here. The logs are given in rank order.
RunResult evaluate_run(const Spec& spec, const Point& point, const JobOutcome& job,
                       std::vector<ParsedLog> logs);

} // namespace ztune
