#pragma once

#include "extract/log_reader.hpp"
#include "search/observation.hpp"

namespace ztune {

/// Applies `stop_early` to the trials that run.
class Referee {
public:
    /// `spec` must outlive this.
    explicit Referee(const Spec& spec) : spec_(&spec) {}

    /// Takes note of a trial that is new, or whose run has ended.
    void tell(const Trial& trial);

    /// These say why the run should be stopped; empty if it should go on. Its curve up to the step
    /// `judged` has been judged before.
    std::string judge_curve(const Trial& trial, const Run& run, std::int64_t judged);
    std::string judge_time(const Trial& trial, const Run& run, Duration elapsed);

private:
    const Spec* spec_;
    /// Empty without a rule.
    History history_;
    /// Seconds by trial, for as long as no result comes.
    std::map<int, std::optional<double>> allowed_;
};

/// Adds to the run's curve the milestones that the reader has beyond it.
void extend_curve(const Spec& spec, const Point& point, LogReader& reader, Run& run);

} // namespace ztune
