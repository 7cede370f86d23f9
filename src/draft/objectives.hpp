#pragma once

#include "draft/knobs.hpp"
#include "spec/spec.hpp"

#include <functional>

namespace ztune::draft {

/// Hands over a log's bytes in pieces. It is called more than once.
using LogSource = std::function<void(const std::function<void(std::string_view)>&)>;

/// An objective that a spec could have.
struct Proposal {
    enum class Kind : std::uint8_t {
        quality,
        speed,
        speed_of_steps, ///< a smaller batch improves it, though less gets done
        total_time,
        unknown,
    };

    /// Its regex is empty for the job's duration.
    Reading reading;
    Direction direction = Direction::minimize;
    Kind kind = Kind::total_time;
    /// Too doubtful to be the objective unasked.
    bool doubtful = false;
    /// What it reads in the log, and from how many readings.
    std::optional<double> value;
    std::int64_t readings = 0;
    /// For `objective.value`; empty for the reading itself.
    std::string expression;
};

struct Proposals {
    /// The likeliest first.
    std::vector<Proposal> list;
    /// The highest epoch that the log tells of, or 0.
    double epochs = 0;
};

/// `logs` are in rank order. Labels are looked for in the first and last MiB of each, and values
/// are read from all of it.
Proposals propose_objectives(const std::vector<LogSource>& logs);

/// Sets each one's value as a trial with these logs would get it.
void read_values(std::vector<Proposal>& proposals, const std::vector<LogSource>& logs);

} // namespace ztune::draft
