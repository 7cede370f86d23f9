#pragma once

#include "core/trial.hpp"

namespace ztune {

/// Works out what `walltime: auto` asks for.
class TimeKeeper {
public:
    /// Takes note of a run that has ended.
    void add(const Run& run);

    /// A limit that a trial is unlikely to reach, if that is less than `own`, its script's.
    [[nodiscard]] std::optional<Duration> guess(std::optional<Duration> own) const;
    /// The scheduler takes no job with so little time.
    void give_up() { given_up_ = true; }

private:
    bool given_up_ = false;
    int complete_ = 0;
    /// A run that was cut short would have taken at least as long, so it counts too.
    Duration longest_{};
    /// The longest guess whose job was dropped from the queue.
    Duration dropped_{};
    /// What the scheduler gives a job that asks for nothing.
    std::optional<Duration> by_default_;
};

/// Whether the run had a guessed limit, and its job left the queue without starting. A routing
/// queue takes a job that is too short for all its destinations, and then drops it without a word.
bool was_guess_dropped(const Run& run);

/// Whether a limit that ztune had guessed cost the run its result: its job was dropped, or was
/// ended at that limit and not at the spec's `timeout`.
bool hit_guess(const Run& run, std::optional<Duration> timeout);

} // namespace ztune
