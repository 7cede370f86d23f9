#include "study/standings.hpp"

#include "extract/score.hpp"

#include <fmt/core.h>

namespace ztune {

namespace {

/// Nothing where a metric that has a bound has no reading.
std::optional<std::vector<double>> excesses_of(const Spec& spec, const Metrics& metrics) {
    std::vector<double> excesses;
    for (const Metric& metric : spec.metrics) {
        const auto found = metrics.find(metric.name);
        const auto value = found != metrics.end() ? found->second : std::nullopt;
        if (!value && (metric.min || metric.max)) {
            return std::nullopt;
        }
        if (value && metric.min) {
            excesses.push_back(*metric.min - *value);
        }
        if (value && metric.max) {
            excesses.push_back(*value - *metric.max);
        }
    }
    return excesses;
}

} // namespace

double loss_of(const Spec& spec, double value) {
    return spec.objective.direction == Direction::minimize ? value : -value;
}

Curve losses_of(const Spec& spec, Curve values) {
    for (Milestone& milestone : values) {
        milestone.value = loss_of(spec, milestone.value);
    }
    return values;
}

std::string objection(const Spec& spec, const Trial& trial, const Run& run) {
    if (run.ran_changed_input()) {
        return "its job may have read a changed file";
    }
    if (run.value && !run.has_whole_value()) {
        return "a missing part of its log may have changed its value";
    }
    const Constraint* const broken = broken_constraint(spec, trial.point);
    return broken != nullptr
               ? fmt::format("it breaks the constraint '{}'", broken->condition.text())
               : broken_bound(spec, run.metrics);
}

bool can_win(const Spec& spec, const Trial& trial) {
    return trial.run().value && objection(spec, trial, trial.run()).empty();
}

bool beats(const Spec& spec, const Trial& trial, const Trial* best) {
    if (!can_win(spec, trial)) {
        return false;
    }
    const auto standing = [&](const Trial& one) {
        return std::pair(loss_of(spec, one.run().value.value_or(0)), one.number);
    };
    return best == nullptr || standing(trial) < standing(*best);
}

Observation observe(const Spec& spec, const Trial& trial) {
    const Run& run = trial.run();
    Observation seen{trial.point, Observation::Outcome::bad,  0,
                     {},          losses_of(spec, run.curve), to_seconds(run.run_time({}))};
    if (!trial.has_result()) {
        seen.outcome = Observation::Outcome::pending;
    } else if (run.state == State::pruned) {
        seen.outcome = Observation::Outcome::pruned;
    } else if (const auto excesses = excesses_of(spec, run.metrics); excesses && run.value) {
        seen.outcome = broken_bound(spec, run.metrics).empty()
                           ? Observation::Outcome::measured
                           : Observation::Outcome::out_of_bounds;
        seen.loss = loss_of(spec, *run.value);
        seen.excesses = *excesses;
    } else if (run.failed_by(Reason::lost)) {
        seen.outcome = Observation::Outcome::unknown;
    }
    return seen;
}

} // namespace ztune
