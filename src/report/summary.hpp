#pragma once

#include "analysis/confirmation/gain.hpp"
#include "report/resource_usage.hpp"
#include "store/study_record.hpp"
#include "util/files.hpp"

namespace ztune {

/// The results of one trial that `confirm` compared with the other finalists.
struct FinalistSummary {
    int trial = 0;
    std::vector<double> values;
    /// The repeat that gave each value. It is empty where other trials gave the values.
    std::vector<int> repeats;
    /// The mean of each metric over the runs that gave the values.
    Metrics metrics;
    /// Why it cannot win, if it cannot.
    std::string disqualification;
};

/// What `confirm` found, once all its runs have ended.
struct ConfirmSummary {
    std::vector<FinalistSummary> finalists;
    /// False where every leader has a flaw, so that the first runs name the best of the rest.
    bool has_winner = false;
    /// Nothing with no baseline, or where that won.
    std::optional<Gain> gain;
    /// No job ran again: the values are those of other trials that behaved like repeats.
    bool settled_by_trials = false;
};

/// What every format reports of a study.
struct StudySummary {
    std::string study;
    /// `running`, `paused` or `finished`.
    std::string state;
    /// Why it ended; empty until then.
    std::string end_reason;
    std::int64_t seed = 0;
    int planned_trials = 0;
    Spec spec;
    std::vector<Trial> trials;
    /// The units of the readings, and that of the objective's value.
    ReadingUnits units;
    std::string unit;
    /// The significant digits that tell the leaders' values apart.
    int digits = 0;
    /// Indices into `trials`.
    std::optional<std::size_t> best;
    std::optional<std::size_t> baseline;
    /// The gain as a share of the baseline. Unless `confirm` is 0, a gain must be shown to be real.
    std::optional<double> improvement;
    std::optional<ConfirmSummary> confirmed;
    /// `confirm` still has runs to make. In a finished study, the budget had no room for them.
    bool awaits_confirmation = false;
    GpuCost cost;
    JobTimes times;
    std::filesystem::path logs;

    /// The study must have a best trial.
    [[nodiscard]] const Trial& best_trial() const { return trials.at(best.value_or(0)); }
    /// The study must have a baseline with a value.
    [[nodiscard]] const Trial& baseline_trial() const { return trials.at(baseline.value_or(0)); }
    [[nodiscard]] int count(RunState wanted) const;
    /// Null unless `confirm` has run it again.
    [[nodiscard]] const FinalistSummary* find_finalist(const Trial& trial) const;
    /// The mean of its repeats where those named the winner, else its own value.
    [[nodiscard]] std::optional<double> reported_value(const Trial& trial) const;
    /// The same for its metrics.
    [[nodiscard]] const Metrics& reported_metrics(const Trial& trial) const;
    /// Why a trial that has a value is disqualified, by its first run or a repeat; else empty.
    [[nodiscard]] std::string disqualification(const Trial& trial) const;
    /// As it should be shown from the current folder, if the run has a log.
    [[nodiscard]] std::optional<std::string> log_path(const Trial& trial, const Run& run) const;
    /// Opens the run's saved log. Returns nothing if the run has none or the file cannot be opened.
    [[nodiscard]] std::optional<File> open_log(const Trial& trial, const Run& run) const;
};

std::optional<double> metric_value_in(const Metrics& metrics, const Metric& metric);

/// Each parameter's value in the point, or null. It takes one pass where their orders agree.
std::vector<const Value*> parameter_values(const SearchSpace& space, const Point& point);

StudySummary summarize(const StudyRecord& study, std::vector<Trial> trials,
                       const std::filesystem::path& logs, bool running);

} // namespace ztune
