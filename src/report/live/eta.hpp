#pragma once

#include "spec/spec.hpp"
#include "study/study_snapshot.hpp"

namespace ztune {

/// How many runs `confirm` needs.
struct RepeatCount {
    int planned = 0;
    int to_start = 0;
    int finalists = 0;
    /// The search has ended, so the counts are no longer estimates.
    bool started = false;
    /// The most runs that `confirm: auto` may make. `planned` then counts only the certain ones.
    int limit = 0;
};

RepeatCount count_repeats(const Spec& spec, const StudySnapshot& snapshot);

struct Eta {
    /// It is empty until there is enough data for an estimate.
    std::optional<Duration> remaining;
    /// The study may end sooner because of its target or patience, or only its budget is known.
    bool is_upper_bound = false;
    /// The fraction used of the time budget or the GPU-hour budget, whichever is higher.
    double budget_used = 0;
};

/// Estimates how much longer the study will take. The study must have run without a pause from
/// `since` until `now`. Idle time in that period is assumed to continue at the same rate.
Eta estimate_eta(const Spec& spec, const StudySnapshot& snapshot, const RepeatCount& repeats,
                 Time since, Time now);

} // namespace ztune
