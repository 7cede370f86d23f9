#pragma once

#include "report/gain_text.hpp"
#include "report/insights.hpp"

// The sentences and tables that several formats share. Each sentence is one line without a newline,
// is safe to display, and is empty if there is nothing to say. Each format still has to escape it.

namespace ztune {

/// Returns `trial 3` or `trial 3, repeat 1`.
std::string run_label(const Trial& trial, const Run& run);

/// Returns, for example, `finished: all 20 trials ran (19 complete, 1 failed)`.
std::string study_status_text(const StudySummary& summary);
/// Returns `Study <name> is <study_status_text>.`
std::string heading_line(const StudySummary& summary);
/// Returns `Best: 41.2 ms (trial 7, minimize latency)`, or why there is no best trial.
std::string best_result_line(const StudySummary& summary);
/// Returns the paths that the best trial's first run used in place of the base job's output paths.
Strings best_outputs(const StudySummary& summary);
/// Returns, for example, `GPU-hours: 12.4 spent.`
std::string cost_line(const StudySummary& summary);
/// Returns `Jobs ran for 2h10m and were queued for 35m00s.`, or "" for local jobs.
std::string queue_line(const StudySummary& summary);
/// Returns how much of their requested time the jobs used, and how many hit an estimated limit.
std::string time_request_line(const StudySummary& summary);
/// Returns the warning that a node, or sharing a node, affected the values.
std::string node_effect_line(const NodeEffect& effect);
/// Returns the note below `importance_table`: the parameters that it omits, and its caveat.
std::string importance_line(const StudySummary& summary, const Insights& insights);

/// Returns why an ended run cannot be the best: its failure and log path, or why it is excluded.
std::string run_problem(const Spec& spec, const Trial& trial, const Run& run,
                        const std::filesystem::path& logs);
/// Returns a line `trial 3: ...` for each failure, rerun and note. Caveats are not included.
Strings problem_lines(const StudySummary& summary);

/// Rows of cells that are safe to display. The first row holds the column titles.
using TextTable = std::vector<Strings>;

/// Returns the best trial's parameters, with a `baseline` column if there is a baseline. The study
/// must have a best trial.
TextTable best_params_table(const StudySummary& summary);
/// Returns the best trial's metrics, with `baseline` and `change` columns if that is another trial.
TextTable metric_table(const StudySummary& summary);
/// Returns the importances of the parameters that matter. It has no rows for a single parameter.
TextTable importance_table(const Insights& insights);
/// Returns each finalist's mean, values and disqualification. It is empty until `confirm` ends.
TextTable finalist_table(const StudySummary& summary);
/// Returns each trial's number, state, value, parameters and metrics, from its first run.
TextTable trial_table(const StudySummary& summary);

} // namespace ztune
