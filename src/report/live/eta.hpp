#pragma once

#include "spec/spec.hpp"
#include "study/study_snapshot.hpp"

namespace ztune {

/// The runs of `confirm`.
struct RepeatCount {
    int planned = 0;
    int to_start = 0;
    int finalists = 0;
    /// Every trial has its result, so these are no guess.
    bool started = false;
    /// With `confirm: auto`, `planned` counts only the runs that are certain, and this is the
    /// limit.
    int limit = 0;
};

RepeatCount count_repeats(const Spec& spec, const StudySnapshot& snapshot);

struct Eta {
    /// Nothing until there is a basis.
    std::optional<Duration> remaining;
    /// The study may well end sooner, by its target or patience, or only its budget is known.
    bool is_upper_bound = false;
    /// The share that is spent of the budget that is nearest its end.
    double budget_used = 0;
};

/// How long the study will take. It has run undisturbed from `since` until `now`, so what time its
/// lanes stood empty in between is taken to recur.
Eta estimate_eta(const Spec& spec, const StudySnapshot& snapshot, const RepeatCount& repeats,
                 Time since, Time now);

} // namespace ztune
