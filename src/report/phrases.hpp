#pragma once

#include "report/insights.hpp"

// The wording that the formats share. Each text is one `printable` line with no line end, and is
// empty where there is nothing to say. A format still has to escape it.

namespace ztune {

/// A measured number as people read it; `-` for none.
std::string shown(const std::optional<double>& value);
/// `30.1%`
std::string percent(double share);
/// `trial 3`, or `trial 3, repeat 1`.
std::string label_of(const Trial& trial, const Run& run);

/// `finished: all 20 trials ran (19 complete, 1 failed)`
std::string standing_of(const Summary& summary);
/// `Study x is <its standing>.`
std::string heading_line(const Summary& summary);
/// `Best: 41.2 (trial 7, minimize)`, or a sentence on why no trial is the best.
std::string answer_line(const Summary& summary);
/// How the best compares with the baseline and, after `confirm`, whether that exceeds the noise.
std::string gain_line(const Summary& summary);
/// That the gain has not been checked against noise, or is not confirmed yet.
std::string noise_line(const Summary& summary);
/// `GPU-hours: 12.4 spent.`
std::string cost_line(const Summary& summary);
/// `Jobs ran for 2h10m and were queued for 35m00s.`, unless they are local ones.
std::string queue_line(const Summary& summary);
/// How much of the time that the jobs asked for they used, and how often a guess fell short.
std::string request_line(const Summary& summary);
/// `Values on node gpu-3 are about 30% worse ...`
std::string node_line(const NodeEffect& effect);
Strings node_lines(const Insights& insights);
/// What goes with `importance_table`: the parameters that it leaves out, and the caveat.
std::string importance_line(const Summary& summary, const Insights& insights);

/// Why a run that has ended cannot be the best: its failure with its log's path, or a bound.
std::string trouble(const Spec& spec, const Trial& trial, const Run& run,
                    const std::filesystem::path& logs);
/// `trial 3: ...` for each trouble, rerun and note in the study.
Strings trouble_lines(const Summary& summary);

/// Rows of printable cells. The first row names the columns.
using Table = std::vector<Strings>;

/// `parameter`, `best` and, if there is one, `baseline`, for each parameter that the best has.
/// The summary must have a best.
Table settings_table(const Summary& summary);
/// `parameter` and `importance`, for those that matter, unless the study has only one.
Table importance_table(const Insights& insights);
/// Each finalist's mean, values and flaw.
Table finalist_table(const Confirmed& confirmed);
/// Each trial's number, state, value, parameters and metrics.
Table trial_table(const Summary& summary);

} // namespace ztune
