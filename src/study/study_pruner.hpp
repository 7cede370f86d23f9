#pragma once

#include "metrics/log_reader.hpp"
#include "search/pruners/pruner.hpp"

namespace ztune {

/// Applies `stop_early` to the trials that run.
class StudyPruner : NonCopyable {
public:
    /// `trials` is the study's total, which need not be the spec's.
    StudyPruner(Spec spec, int trials) : spec_(std::move(spec)) { spec_.trials = trials; }

    [[nodiscard]] bool limits_run_time() const { return pruner_->limits_run_time(); }

    /// Takes note of a trial that is new, or whose run has ended.
    void update(const Trial& trial);

    /// These say why the run should be stopped; empty if it should go on. Its curve up to the step
    /// `judged` has been judged before.
    std::string check_curve(const Trial& trial, const Run& run, std::int64_t judged);
    /// `log` is the one that gives the objective, or null.
    std::string check_run_time(const Trial& trial, const Run& run, Duration elapsed,
                               const LogReader* log);

private:
    Spec spec_;
    std::unique_ptr<Pruner> pruner_ = make_pruner(spec_);
    /// Empty without a rule.
    History history_;
    /// Seconds by trial, for as long as no result comes.
    std::map<int, std::optional<double>> time_limits_;
};

/// Adds to the run's curve the milestones that the reader has beyond it.
void extend_curve(const Spec& spec, const Point& point, LogReader& reader, Run& run);

} // namespace ztune
