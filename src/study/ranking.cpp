#include "study/ranking.hpp"

#include "metrics/objective.hpp"

#include <fmt/core.h>

namespace ztune {

namespace {

/// Nothing where a metric that has a bound has no reading.
std::optional<std::vector<double>> bound_violations(const Spec& spec, const Metrics& metrics) {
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

double to_loss(const Spec& spec, double value) {
    return spec.objective.direction == Direction::minimize ? value : -value;
}

Curve to_losses(const Spec& spec, Curve values) {
    for (IntermediateValue& milestone : values) {
        milestone.value = to_loss(spec, milestone.value);
    }
    return values;
}

std::string exclusion_reason(const Spec& spec, const Trial& trial, const Run& run) {
    if (run.ran_changed_input()) {
        return "its job may have read a changed file";
    }
    if (run.value && !run.has_reliable_value()) {
        return "a missing part of its log may have changed its value";
    }
    const Constraint* const broken = violated_constraint(spec, trial.point);
    return broken != nullptr
               ? fmt::format("it breaks the constraint '{}'", broken->condition.text())
               : violated_bound(spec, run.metrics);
}

bool is_eligible(const Spec& spec, const Trial& trial) {
    return trial.run().value && exclusion_reason(spec, trial, trial.run()).empty();
}

bool is_better(const Spec& spec, const Trial& trial, const Trial* best) {
    if (!is_eligible(spec, trial)) {
        return false;
    }
    const auto standing = [&](const Trial& one) {
        return std::pair(to_loss(spec, one.run().value.value_or(0)), one.number);
    };
    return best == nullptr || standing(trial) < standing(*best);
}

Observation to_observation(const Spec& spec, const Trial& trial) {
    const Run& run = trial.run();
    Observation seen{trial.point, Observation::Outcome::failed, 0,
                     {},          to_losses(spec, run.curve),   to_seconds(run.run_time({}))};
    if (!trial.has_result()) {
        seen.outcome = Observation::Outcome::pending;
    } else if (run.state == RunState::pruned) {
        seen.outcome = Observation::Outcome::pruned;
    } else if (const auto excesses = bound_violations(spec, run.metrics); excesses && run.value) {
        seen.outcome = violated_bound(spec, run.metrics).empty()
                           ? Observation::Outcome::complete
                           : Observation::Outcome::out_of_bounds;
        seen.loss = to_loss(spec, *run.value);
        seen.bound_violations = *excesses;
    } else if (run.failed_by(FailureReason::lost)) {
        seen.outcome = Observation::Outcome::unknown;
    }
    return seen;
}

} // namespace ztune
