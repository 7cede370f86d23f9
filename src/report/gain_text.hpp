#pragma once

#include "report/number_text.hpp"
#include "report/summary.hpp"

// What the reports say about the best trial's gain over the baseline. Each text is `printable`.

namespace ztune {

/// How far the gain is established.
enum class GainStatus : std::uint8_t {
    no_best,
    no_baseline,
    baseline_is_best,      ///< No trial that can win was ahead of it.
    baseline_won_repeats,  ///< A trial was ahead of it, but not when both ran again.
    no_better,             ///< The baseline cannot win, and the best trial does not beat it.
    unchecked,             ///< `confirm` is 0.
    unfinished,            ///< `confirm` still has runs to make.
    all_finalists_failed,  ///< Every leader failed or broke a bound when it ran again.
    baseline_not_repeated, ///< The baseline breaks a constraint, or its repeats gave no value.
    too_few_repeats,
    within_noise,
    deterministic, ///< The repeats were identical, so the gain stands without a test.
    significant,
};

GainStatus gain_status(const StudySummary& summary);

/// The change from the baseline's value to the best. The summary must have both.
ValueChange objective_change(const StudySummary& summary);

/// How the best trial compares with the baseline. It is empty if either is missing.
std::string gain_line(const StudySummary& summary);
/// The doubt about the gain, with what to do about it. It follows `gain_line` in a report.
std::optional<Caveat> gain_caveat(const StudySummary& summary);
/// That caveat's message, or else nothing.
std::string gain_caveat_line(const StudySummary& summary);

/// Returns why the study has no baseline value, as a clause that can follow "because".
std::string why_no_baseline(const StudySummary& summary);
/// Why `improvement` is null, as a clause that can follow "as".
std::string why_no_improvement(const StudySummary& summary);

} // namespace ztune
