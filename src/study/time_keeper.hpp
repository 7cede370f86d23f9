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
    /// What the scheduler gives a job that asks for nothing.
    std::optional<Duration> by_default_;
};

/// Whether the run was ended at a limit that ztune had guessed, and not at the spec's `timeout`.
bool hit_guess(const Run& run, std::optional<Duration> timeout);

} // namespace ztune
