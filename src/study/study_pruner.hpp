#pragma once

#include "metrics/log_reader.hpp"
#include "search/pruners/pruner.hpp"

namespace ztune {

/// Applies the spec's `Pruner` to the running trials, and keeps the history that it needs.
class StudyPruner : NonCopyable {
public:
    /// `trials` is the study's total number of trials, which may differ from the spec's.
    StudyPruner(Spec spec, int trials) : spec_(std::move(spec)) { spec_.trials = trials; }

    [[nodiscard]] bool limits_run_time() const { return pruner_->limits_run_time(); }

    /// Records a trial that is new, or whose run has ended.
    void update(const Trial& trial);

    /// Both checks return why the run should be pruned, or an empty string. Steps up to `judged`
    /// have been judged before.
    std::string check_curve(const Trial& trial, const Run& run, std::int64_t judged);
    /// `log` is the log that the objective is read from, or null.
    std::string check_run_time(const Trial& trial, const Run& run, Duration elapsed,
                               const LogReader* log);

private:
    Spec spec_;
    std::unique_ptr<Pruner> pruner_ = make_pruner(spec_);
    /// Empty if the spec has no `stop_early` rule.
    History history_;
    /// Each trial's time limit in seconds, cached until the history changes.
    std::map<int, std::optional<double>> time_limits_;
};

/// Appends the reader's new intermediate values to the run's curve.
void extend_curve(const Spec& spec, const Point& point, LogReader& reader, Run& run);

} // namespace ztune
