#pragma once

#include "analysis/confirmation/gain.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The state of `confirm`, which repeats the best trials (the leaders) and the baseline, and picks
/// the winner from those repeats alone. The state is derived from the trials' runs, so it is not
/// stored.
struct Confirmation {
    /// The most extra jobs that `confirm: auto` runs.
    static constexpr int max_auto_jobs = 8;

    struct Finalist {
        const Trial* trial = nullptr;
        /// The values that count, and the runs that gave them. `runs` is empty if the values came
        /// from other trials.
        std::vector<double> values;
        std::vector<const Run*> runs;
        /// Why the finalist cannot win, such as a repeat that failed or violated a bound.
        std::string rejection;
        bool rejected_in_repeat = false;

        [[nodiscard]] double mean() const { return mean_of(values); }
    };

    struct Repeat {
        int trial = 0;
        int repeat = 0;
        /// How many jobs, including this one, must run before the next analysis.
        int jobs_needed = 1;
    };

    /// The finalists, ordered by trial number.
    std::vector<Finalist> finalists;
    /// The run to start next, if one can start now.
    std::optional<Repeat> next;
    /// There are finalists, and all the runs that they need have ended.
    bool complete = false;
    /// Other trials had already repeated the leader's and the baseline's values, so no job ran.
    bool settled_by_trials = false;
    /// False if every leader was rejected.
    bool has_winner = false;
    /// The finalist with the best mean; the baseline wins a tie. Without a winner, this is the best
    /// trial that was not rejected, or null.
    const Trial* best = nullptr;
    /// Empty unless a leader has won and the baseline has values.
    std::optional<Gain> gain;
};

/// The result holds pointers into the trials.
Confirmation confirmation_state(const Spec& spec, const std::vector<const Trial*>& trials);

/// These two implement `confirm: N` and `confirm: auto` for `confirmation_state`. Each sets
/// `finalists`, `next`, `gain` and `complete`.
Confirmation confirm_in_rounds(const Spec& spec, const std::vector<const Trial*>& trials);
Confirmation confirm_sequentially(const Spec& spec, const std::vector<const Trial*>& trials);

/// Returns whether trial 0 is a baseline that has a value and satisfies the constraints.
bool has_baseline_to_repeat(const Spec& spec, const std::vector<const Trial*>& trials);

/// Returns why this run rules out its trial as the winner, or an empty string.
std::string rejection_reason(const Spec& spec, const Trial& trial, const Run& run);

/// Returns a finalist with the values of the `counted` runs. Any of the trial's runs can reject it.
Confirmation::Finalist make_finalist(const Spec& spec, const Trial& trial,
                                     const std::vector<const Run*>& counted);

Repeats finalist_losses(const Spec& spec, const Confirmation::Finalist& finalist);

/// Returns the finalist with the best mean, or null if every leader is rejected or has no value.
const Confirmation::Finalist* best_finalist(const Spec& spec,
                                            const std::vector<Confirmation::Finalist>& finalists);

} // namespace ztune
