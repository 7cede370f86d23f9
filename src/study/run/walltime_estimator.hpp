#pragma once

#include "core/trial.hpp"

namespace ztune {

/// Estimates the time limit that `walltime: auto` asks for.
class WalltimeEstimator {
public:
    /// Records a run that has ended.
    void add(const Run& run);

    /// Returns a limit that a trial is unlikely to reach, if that is less than the script's limit.
    [[nodiscard]] std::optional<Duration> estimate(std::optional<Duration> script_limit) const;
    /// Stops estimating, because the scheduler rejects jobs with such short limits.
    void disable() { disabled_ = true; }

private:
    bool disabled_ = false;
    int complete_ = 0;
    /// The longest run time. Runs that were stopped early count too, as lower bounds.
    Duration longest_{};
    /// The longest estimate whose job was dropped from the queue.
    Duration dropped_{};
    /// The time limit that the scheduler gives to a job that asks for none.
    std::optional<Duration> queue_default_;
};

/// Returns whether the run had an estimated limit and its job left the queue without starting. A
/// routing queue accepts a job that is too short for all its destinations, and then silently drops
/// it.
bool was_estimate_dropped(const Run& run);

/// Returns whether an estimated limit cost the run its result. Either the job was dropped, or it
/// was stopped at that limit before the spec's `timeout`.
bool failed_by_estimate(const Run& run, std::optional<Duration> timeout);

} // namespace ztune
