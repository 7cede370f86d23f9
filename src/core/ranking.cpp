#include "core/ranking.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

std::pair<double, int> sort_key(const Ranking& ranking, const Trial& trial) {
    return {ranking.loss(trial.run()), trial.number};
}

} // namespace

const Constraint* violated_constraint(std::span<const Constraint> constraints, const Point& point) {
    for (const Constraint& one : constraints) {
        try {
            if (one.condition.violation(point) != 0) {
                return &one;
            }
        } catch (const Error&) {
            return &one;
        }
    }
    return nullptr;
}

Curve Ranking::losses(Curve values) const {
    for (IntermediateValue& intermediate : values) {
        intermediate.value = loss(intermediate.value);
    }
    return values;
}

std::string Ranking::violated_bound(const Metrics& metrics) const {
    for (const auto& [name, min, max] : bounds) {
        const auto reading = metric_value_in(metrics, name);
        if (!reading) {
            return fmt::format("no reading for {}", name);
        }
        if (min && *reading < *min) {
            return fmt::format("{} is {}, below its min of {}", name, *reading, *min);
        }
        if (max && *reading > *max) {
            return fmt::format("{} is {}, above its max of {}", name, *reading, *max);
        }
    }
    return "";
}

std::optional<std::vector<double>> Ranking::bound_violations(const Metrics& metrics) const {
    std::vector<double> violations;
    for (const auto& [name, min, max] : bounds) {
        const auto reading = metric_value_in(metrics, name);
        if (!reading) {
            return std::nullopt;
        }
        if (min) {
            violations.push_back(*min - *reading);
        }
        if (max) {
            violations.push_back(*reading - *max);
        }
    }
    return violations;
}

std::string Ranking::exclusion_reason(const Trial& trial, const Run& run) const {
    if (run.ran_changed_input()) {
        return "its job may have read a changed file";
    }
    if (run.value && !run.has_reliable_value()) {
        return "a missing part of its log may have changed its value";
    }
    const Constraint* const broken = violated_constraint(constraints, trial.point);
    return broken != nullptr
               ? fmt::format("it breaks the constraint '{}'", broken->condition.text())
               : violated_bound(run.metrics);
}

bool Ranking::is_eligible(const Trial& trial) const {
    return trial.run().value && exclusion_reason(trial, trial.run()).empty();
}

bool Ranking::beats(const Trial& trial, const Trial* best) const {
    return is_eligible(trial) &&
           (best == nullptr || sort_key(*this, trial) < sort_key(*this, *best));
}

std::vector<const Trial*> Ranking::best_first(std::vector<const Trial*> trials,
                                              std::size_t limit) const {
    std::erase_if(trials, [&](const Trial* trial) { return !is_eligible(*trial); });
    const auto end = trials.begin() + static_cast<std::ptrdiff_t>(std::min(limit, trials.size()));
    std::ranges::partial_sort(trials, end, {},
                              [&](const Trial* trial) { return sort_key(*this, *trial); });
    trials.erase(end, trials.end());
    return trials;
}

} // namespace ztune
