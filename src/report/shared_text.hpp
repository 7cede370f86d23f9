#pragma once

#include "report/gain_text.hpp"
#include "report/insights.hpp"

// The wording that the formats share. Each text is one `printable` line with no line end, and is
// empty where there is nothing to say. A format still has to escape it.

namespace ztune {

/// `trial 3`, or `trial 3, repeat 1`.
std::string run_label(const Trial& trial, const Run& run);

/// `finished: all 20 trials ran (19 complete, 1 failed)`
std::string study_status_text(const StudySummary& summary);
/// `Study x is <its standing>.`
std::string heading_line(const StudySummary& summary);
/// `Best: 41.2 ms (trial 7, minimize latency)`, or a sentence on why no trial is the best.
std::string best_result_line(const StudySummary& summary);
/// The paths that the best trial's first run wrote in place of the base job's output paths.
Strings best_outputs(const StudySummary& summary);
/// `GPU-hours: 12.4 spent.`
std::string cost_line(const StudySummary& summary);
/// `Jobs ran for 2h10m and were queued for 35m00s.`, unless they are local ones.
std::string queue_line(const StudySummary& summary);
/// How much of the time that the jobs asked for they used, and how often a guess fell short.
std::string time_request_line(const StudySummary& summary);
/// `Values on node gpu-3 are about 30% worse ...`
std::string node_effect_line(const NodeEffect& effect);
/// What goes with `importance_table`: the parameters that it leaves out, and the caveat.
std::string importance_line(const StudySummary& summary, const Insights& insights);

/// Why a run that has ended cannot be the best: its failure with its log's path, or a bound.
std::string run_problem(const Spec& spec, const Trial& trial, const Run& run,
                        const std::filesystem::path& logs);
/// `trial 3: ...` for each trouble, rerun and note in the study. Caveats are listed elsewhere.
Strings problem_lines(const StudySummary& summary);

/// Rows of printable cells. The first row names the columns.
using TextTable = std::vector<Strings>;

/// `parameter`, `best` and, if there is one, `baseline`, for each parameter that the best has.
/// The summary must have a best.
TextTable best_params_table(const StudySummary& summary);
/// `metric`, `best` and, if the baseline is another trial, `baseline` and `change`.
TextTable metric_table(const StudySummary& summary);
/// `parameter` and `importance`, for those that matter, unless the study has only one.
TextTable importance_table(const Insights& insights);
/// Each finalist's mean, values and flaw. It is empty until `confirm` has ended.
TextTable finalist_table(const StudySummary& summary);
/// Each trial's number, state, value, parameters and metrics, as its first run gave them.
TextTable trial_table(const StudySummary& summary);

} // namespace ztune
