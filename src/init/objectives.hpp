#pragma once

#include "init/tunables.hpp"
#include "spec/spec.hpp"

#include <functional>

namespace ztune::init {

/// Passes a log to the callback in chunks. It may be called more than once.
using LogSource = std::function<void(const std::function<void(std::string_view)>&)>;

/// An objective that a spec could have.
struct ObjectiveCandidate {
    enum class Kind : std::uint8_t {
        quality,
        speed,
        step_speed, ///< A smaller batch improves this, although each step then does less work.
        total_time,
        unknown,
    };

    /// An empty regex means that the objective is the job's run time.
    MetricPattern pattern;
    Direction direction = Direction::minimize;
    Kind kind = Kind::total_time;
    /// An uncertain candidate is only offered in a comment, and is never selected.
    bool uncertain = false;
    /// The value that the pattern gives for the job's log, and the number of readings.
    std::optional<double> value;
    std::int64_t reading_count = 0;
    /// The text of `objective.value`, or empty if the value is the reading itself.
    std::string expression;
};

struct ObjectiveCandidates {
    /// The most likely objective comes first.
    std::vector<ObjectiveCandidate> list;
    /// The highest epoch number in the log, or 0.
    double epochs = 0;
};

/// Returns the objectives that the logs suggest. `logs` are in rank order. Labels are searched for
/// in the first and last MiB of each log, but values are read from the entire log.
ObjectiveCandidates propose_objectives(const std::vector<LogSource>& logs);

/// Sets each candidate's value to the value that a trial with these logs would get.
void read_candidate_values(std::vector<ObjectiveCandidate>& candidates,
                           const std::vector<LogSource>& logs);

} // namespace ztune::init
