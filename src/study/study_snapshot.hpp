#pragma once

#include "core/trial.hpp"

namespace ztune {

class LogReader;

/// What an active run is doing.
struct RunActivity {
    enum class Stage : std::uint8_t {
        submitting,
        queued,
        running,
        cancelling,
        collecting,
        scoring,
        cleaning,
    };

    const Trial* trial = nullptr;
    const Run* run = nullptr;
    Stage stage = Stage::submitting;
    /// How long the job has been queued or running.
    std::optional<Duration> time;
    /// Why the job is queued, if that is known.
    std::string wait_reason;
    /// The job waits in ztune because a quota is full.
    bool over_quota = false;
    /// The log that gives the objective. It is null until that log has a reading.
    const LogReader* log = nullptr;
};

/// The current state of a study. Its pointers are valid until the study next acts.
struct StudySnapshot {
    std::vector<const Trial*> trials;
    /// Sorted by trial number.
    std::vector<RunActivity> activities;
    /// Null while there is no best trial.
    const Trial* best = nullptr;
    int planned = 0;
    /// How many trials are still to start, unless a budget ends the study first.
    int to_start = 0;
    /// How many jobs `parallel`, the GPUs and the quota allow at once.
    int parallelism = 1;
    bool halting = false;
};

} // namespace ztune
