#pragma once

#include "init/tunables.hpp"
#include "spec/spec.hpp"

#include <functional>

namespace ztune::init {

/// Hands over a log's bytes in pieces. It is called more than once.
using LogSource = std::function<void(const std::function<void(std::string_view)>&)>;

/// An objective that a spec could have.
struct ObjectiveCandidate {
    enum class Kind : std::uint8_t {
        quality,
        speed,
        step_speed, ///< a smaller batch improves it, though less gets done
        total_time,
        unknown,
    };

    /// Its regex is empty for the job's duration.
    MetricPattern pattern;
    Direction direction = Direction::minimize;
    Kind kind = Kind::total_time;
    /// Too doubtful to be the objective unasked.
    bool uncertain = false;
    /// What it reads in the log, and from how many readings.
    std::optional<double> value;
    std::int64_t reading_count = 0;
    /// For `objective.value`; empty for the reading itself.
    std::string expression;
};

struct ObjectiveCandidates {
    /// The likeliest first.
    std::vector<ObjectiveCandidate> list;
    /// The highest epoch that the log tells of, or 0.
    double epochs = 0;
};

/// `logs` are in rank order. Labels are looked for in the first and last MiB of each, and values
/// are read from all of it.
ObjectiveCandidates propose_objectives(const std::vector<LogSource>& logs);

/// Sets each one's value as a trial with these logs would get it.
void read_candidate_values(std::vector<ObjectiveCandidate>& candidates,
                           const std::vector<LogSource>& logs);

} // namespace ztune::init
