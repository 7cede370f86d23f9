#pragma once

#include "report/gain_text.hpp"
#include "report/insights.hpp"

// The wording that the formats share. Each text is one `printable` line with no line end, and is
// empty where there is nothing to say. A format still has to escape it.

namespace ztune {

/// `trial 3`, or `trial 3, repeat 1`.
std::string label_of(const Trial& trial, const Run& run);

/// `finished: all 20 trials ran (19 complete, 1 failed)`
std::string standing_of(const Summary& summary);
/// `Study x is <its standing>.`
std::string heading_line(const Summary& summary);
/// `Best: 41.2 ms (trial 7, minimize latency)`, or a sentence on why no trial is the best.
std::string answer_line(const Summary& summary);
/// The paths that the best trial's first run wrote in place of the base job's output paths.
Strings best_outputs(const Summary& summary);
/// `GPU-hours: 12.4 spent.`
std::string cost_line(const Summary& summary);
/// `Jobs ran for 2h10m and were queued for 35m00s.`, unless they are local ones.
std::string queue_line(const Summary& summary);
/// How much of the time that the jobs asked for they used, and how often a guess fell short.
std::string request_line(const Summary& summary);
/// `Values on node gpu-3 are about 30% worse ...`
std::string node_line(const NodeEffect& effect);
/// What goes with `importance_table`: the parameters that it leaves out, and the caveat.
std::string importance_line(const Summary& summary, const Insights& insights);

/// Why a run that has ended cannot be the best: its failure with its log's path, or a bound.
std::string trouble(const Spec& spec, const Trial& trial, const Run& run,
                    const std::filesystem::path& logs);
/// `trial 3: ...` for each trouble, rerun and note in the study. Caveats are listed elsewhere.
Strings trouble_lines(const Summary& summary);

/// Rows of printable cells. The first row names the columns.
using Table = std::vector<Strings>;

/// `parameter`, `best` and, if there is one, `baseline`, for each parameter that the best has.
/// The summary must have a best.
Table settings_table(const Summary& summary);
/// `metric`, `best` and, if the baseline is another trial, `baseline` and `change`.
Table metric_table(const Summary& summary);
/// `parameter` and `importance`, for those that matter, unless the study has only one.
Table importance_table(const Insights& insights);
/// Each finalist's mean, values and flaw. It is empty until `confirm` has ended.
Table finalist_table(const Summary& summary);
/// Each trial's number, state, value, parameters and metrics, as its first run gave them.
Table trial_table(const Summary& summary);

} // namespace ztune
