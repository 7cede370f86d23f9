#pragma once

#include "core/trial.hpp"

namespace ztune {

/// Works out what `walltime: auto` asks for.
class WalltimeEstimator {
public:
    /// Takes note of a run that has ended.
    void add(const Run& run);

    /// A limit that a trial is unlikely to reach, if that is less than `own`, its script's.
    [[nodiscard]] std::optional<Duration> estimate(std::optional<Duration> own) const;
    /// The scheduler takes no job with so little time.
    void disable() { disabled_ = true; }

private:
    bool disabled_ = false;
    int complete_ = 0;
    /// A run that was cut short would have taken at least as long, so it counts too.
    Duration longest_{};
    /// The longest guess whose job was dropped from the queue.
    Duration dropped_{};
    /// What the scheduler gives a job that asks for nothing.
    std::optional<Duration> queue_default_;
};

/// Whether the run had a guessed limit, and its job left the queue without starting. A routing
/// queue takes a job that is too short for all its destinations, and then drops it without a word.
bool was_estimate_dropped(const Run& run);

/// Whether a limit that ztune had guessed cost the run its result: its job was dropped, or was
/// ended at that limit and not at the spec's `timeout`.
bool failed_by_estimate(const Run& run, std::optional<Duration> timeout);

} // namespace ztune
