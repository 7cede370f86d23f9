#pragma once

#include "report/number_text.hpp"
#include "report/summary.hpp"

// What the reports say about the best trial's gain over the baseline. Each string is safe to
// display.

namespace ztune {

/// How well the gain is established. All sentences about the gain are chosen by this status.
enum class GainStatus : std::uint8_t {
    no_best,
    no_baseline,
    baseline_is_best,      ///< No eligible trial was better than the baseline.
    baseline_won_repeats,  ///< A trial led, but did not beat the baseline when both ran again.
    no_better,             ///< The baseline is disqualified, and the best trial is no better.
    unchecked,             ///< `confirm` is 0.
    unfinished,            ///< `confirm` still has runs to make.
    all_finalists_failed,  ///< Every finalist failed or broke a bound when it ran again.
    baseline_not_repeated, ///< The baseline breaks a constraint, or its repeats gave no value.
    too_few_repeats,
    within_noise,
    deterministic, ///< The repeats were identical, so the gain stands without a test.
    significant,
};

GainStatus gain_status(const StudySummary& summary);

/// Returns the change from the baseline's value to the best value. Both must exist.
ValueChange objective_change(const StudySummary& summary);

/// Returns how the best trial compares with the baseline, or "" if either is missing.
std::string gain_line(const StudySummary& summary);
/// Returns the caveat about the gain, which says what to do next. It follows `gain_line`.
std::optional<Caveat> gain_caveat(const StudySummary& summary);
/// Returns the message of `gain_caveat`, or "" if there is none.
std::string gain_caveat_line(const StudySummary& summary);

/// Returns why the study has no baseline value, as a clause that can follow "because".
std::string why_no_baseline(const StudySummary& summary);
/// Returns why `improvement` is null, as a clause that can follow "because".
std::string why_no_improvement(const StudySummary& summary);

} // namespace ztune
