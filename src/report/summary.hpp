#pragma once

#include "analysis/confirmation/gain.hpp"
#include "core/trial.hpp"
#include "store/study_record.hpp"
#include "util/files.hpp"

namespace ztune {

/// The results of one trial that `confirm` compared with the other finalists.
struct FinalistSummary {
    int trial = 0;
    std::vector<double> values;
    /// The number of the repeat that gave each value. It is empty if other trials gave the values.
    std::vector<int> repeats;
    /// The mean of each metric over the runs that gave the values.
    Metrics metrics;
    /// Why the finalist cannot win. It is empty if the finalist can.
    std::string disqualification;
};

/// What `confirm` found, once all its runs have ended.
struct ConfirmSummary {
    std::vector<FinalistSummary> finalists;
    /// False if every leading trial was disqualified. The best of the other trials is then chosen
    /// by its first run.
    bool has_winner = false;
    /// It is empty if there is no baseline, or if the baseline won.
    std::optional<Gain> gain;
    /// No job ran again, because other trials already counted as repeats and gave the values.
    bool settled_by_trials = false;
};

struct GpuCost {
    /// The total of all runs, including repeats and reruns.
    double gpu_hours = 0;
    /// An estimate of the further GPU-hours that the pruned trials would have used.
    double gpu_hours_saved = 0;
};

/// The total times of a study's jobs.
struct JobTimes {
    Duration used{};
    Duration queued{};
    /// The sum of the time limits that started jobs requested. It is empty if none is known.
    std::optional<Duration> requested;
    /// The part of `used` that belongs to the jobs counted in `requested`.
    Duration used_of_requested{};
    /// How many jobs exceeded their estimated time limit and were run again.
    int walltime_reruns = 0;
};

/// The facts about a study that every report format is written from.
struct StudySummary {
    std::string study;
    /// `running`, `paused` or `finished`.
    std::string state;
    /// Why the study ended. It is empty until then.
    std::string end_reason;
    std::int64_t seed = 0;
    int planned_trials = 0;
    Spec spec;
    std::vector<Trial> trials;
    /// The units of the readings, and the unit of the objective's value.
    ReadingUnits units;
    std::string unit;
    /// How many significant digits are needed for the leading trials' values to look different.
    int digits = 0;
    /// Indices into `trials`.
    std::optional<std::size_t> best;
    std::optional<std::size_t> baseline;
    /// The gain as a fraction of the baseline's value. It is empty if `confirm` is on and has not
    /// shown that the gain is significant.
    std::optional<double> improvement;
    std::optional<ConfirmSummary> confirmed;
    /// `confirm` still has runs to make. In a finished study, they did not fit in the budget.
    bool awaits_confirmation = false;
    GpuCost cost;
    JobTimes times;
    std::filesystem::path logs;

    /// The study must have a best trial.
    [[nodiscard]] const Trial& best_trial() const { return trials.at(best.value_or(0)); }
    /// The study must have a baseline with a value.
    [[nodiscard]] const Trial& baseline_trial() const { return trials.at(baseline.value_or(0)); }
    [[nodiscard]] int count(RunState wanted) const;
    /// Returns null unless the trial was a finalist of `confirm`.
    [[nodiscard]] const FinalistSummary* find_finalist(const Trial& trial) const;
    /// Returns the mean of the trial's repeats if they chose the winner, or else its first value.
    [[nodiscard]] std::optional<double> reported_value(const Trial& trial) const;
    /// Returns the trial's metrics by the same rule as `reported_value`.
    [[nodiscard]] const Metrics& reported_metrics(const Trial& trial) const;
    /// Returns why a trial with a value is disqualified by its first run or a repeat, or else "".
    [[nodiscard]] std::string disqualification(const Trial& trial) const;
    /// Returns the path of the run's log for display from the current folder, if the run has a log.
    [[nodiscard]] std::optional<std::string> log_path(const Trial& trial, const Run& run) const;
    /// Opens the run's saved log. Returns nothing if the run has none or the file cannot be opened.
    [[nodiscard]] std::optional<File> open_log(const Trial& trial, const Run& run) const;
};

/// Returns the point's value for each parameter, or null if it has none. This takes linear time if
/// the point and the space list their parameters in the same order.
std::vector<const Value*> parameter_values(const SearchSpace& space, const Point& point);

/// Returns whether the run exceeded a limit that `walltime: auto` estimated, and was run again.
bool exceeded_auto_walltime(const Trial& trial, const Run& run);

StudySummary summarize(const StudyRecord& study, std::vector<Trial> trials,
                       const std::filesystem::path& logs, bool running);

} // namespace ztune
