#pragma once

#include "core/trial.hpp"

namespace ztune {

class LogReader;

/// What a run that is under way is doing.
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
    /// How long it has been queued, or running.
    std::optional<Duration> time;
    /// Why it is queued, if that is known.
    std::string wait_reason;
    /// It waits in ztune for room in a quota.
    bool over_quota = false;
    /// The log that gives its objective; null until that has a reading.
    const LogReader* log = nullptr;
};

/// A study as it stands. It holds until the study next acts.
struct StudySnapshot {
    std::vector<const Trial*> trials;
    /// By trial.
    std::vector<RunActivity> activities;
    /// Null while there is none.
    const Trial* best = nullptr;
    int planned = 0;
    /// The trials that are still to start, unless a budget ends the study first.
    int to_start = 0;
    /// How many jobs `parallel`, the GPUs and the quota have room for.
    int parallelism = 1;
    bool halting = false;
};

} // namespace ztune
