#pragma once

#include "analysis/confirmation/gain.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The state of `confirm`, which runs leaders and the baseline again and names the winner on those
/// runs alone. It follows from the trials, so nothing more is stored.
struct Confirmation {
    /// The most extra jobs that `confirm: auto` runs.
    static constexpr int max_auto_jobs = 8;

    struct Finalist {
        const Trial* trial = nullptr;
        /// The values that count, and the runs that gave them. There are no runs where other
        /// trials gave the values.
        std::vector<double> values;
        std::vector<const Run*> runs;
        /// Why it cannot win: one of its repeats failed, or broke a bound.
        std::string rejection;
        bool rejected_in_repeat = false;

        [[nodiscard]] double mean() const { return mean_of(values); }
    };

    struct Repeat {
        int trial = 0;
        int repeat = 0;
        /// How many jobs, this one included, must run before their values tell anything.
        int jobs_needed = 1;
    };

    /// In the order of their trials' numbers.
    std::vector<Finalist> finalists;
    /// The run to start next, if one can start now.
    std::optional<Repeat> next;
    /// There are finalists, and all the runs that they need have ended.
    bool complete = false;
    /// Other trials had already repeated the leader's and the baseline's values, so no job ran.
    bool settled_by_trials = false;
    /// False if every leader has a flaw.
    bool has_winner = false;
    /// The finalist with the best mean, where the baseline wins a tie. Without a winner, it is the
    /// best trial that has no flaw, or null.
    const Trial* best = nullptr;
    /// Nothing unless a leader has won and the baseline has values.
    std::optional<Gain> gain;
};

/// The result points into the trials.
Confirmation confirmation_state(const Spec& spec, const std::vector<const Trial*>& trials);

template <typename Trials> std::vector<const Trial*> trial_pointers(const Trials& trials) {
    std::vector<const Trial*> addresses;
    addresses.reserve(trials.size());
    for (const Trial& trial : trials) {
        addresses.push_back(&trial);
    }
    return addresses;
}

} // namespace ztune
