#include "metrics/objective.hpp"

#include "util/error.hpp"

#include <cmath>

namespace ztune {
namespace {

/// Returns a metric's result from the first log that has it. Logs are never combined.
PatternResult find_metric(const Spec& spec, const std::vector<ParsedLog>& logs,
                          std::size_t metric) {
    for (const ParsedLog& log : logs) {
        if (log.metrics[metric].count > 0 || spec.logs != LogChoice::automatic) {
            return log.metrics[metric];
        }
    }
    return logs.empty() ? PatternResult{} : logs[0].metrics[metric];
}

PatternResult find_objective_reading(const Spec& spec, const std::vector<ParsedLog>& logs,
                                     std::optional<Duration> duration) {
    if (!spec.objective.duration) {
        PatternResult found =
            logs.empty() ? PatternResult{0, {}, "the job left no log", {}} : logs[0].objective;
        if (!found.value && !logs.empty() && logs[0].last_line.empty() && !spec.objective.exec) {
            found.problem += "; the log is empty";
        }
        return found;
    }
    return duration ? PatternResult{1, to_seconds(*duration), {}, {}}
                    : PatternResult{0, {}, "the back end does not report how long the job ran", {}};
}

std::optional<Failure> reading_failure(const PatternResult& found, const std::string& what) {
    if (!found.value) {
        return Failure{FailureReason::no_match, fmt::format("no {}: {}", what, found.problem)};
    }
    if (!std::isfinite(*found.value)) {
        return Failure{
            FailureReason::not_finite,
            fmt::format("the {} is {}", what,
                        std::isnan(*found.value) ? "nan" : fmt::format("{}", *found.value))};
    }
    return std::nullopt;
}

/// Returns whether the reading or metric with this name can change which trial is the best.
bool affects_ranking(const Spec& spec, const std::string& name) {
    return has(spec.objective.value.names(), name) ||
           std::ranges::any_of(spec.metrics, [&](const Metric& metric) {
               return metric.name == name && (metric.min || metric.max);
           });
}

std::string recorded_unit(const ReadingUnits& units, const std::string& name) {
    const auto found = units.find(name);
    return found != units.end() ? found->second : "";
}

void evaluate_expression(const Expression& expression, const Scope& scope,
                         ObjectiveResult& result) {
    try {
        const Value value = expression.evaluate(scope);
        if (!value.is_number() && !value.is_boolean()) {
            fail("'{}' gives {}, not a number", expression.text(), value.to_json().dump());
        }
        result.value = value.number();
    } catch (const Error& error) {
        result.failure = {FailureReason::not_finite,
                          fmt::format("objective.value: {}", error.what())};
    }
}

} // namespace

void order_logs(const Spec& spec, std::vector<ParsedLog>& logs) {
    if (logs.empty()) {
        return;
    }
    std::reverse(logs.begin() + (spec.logs == LogChoice::last ? 0 : 1), logs.end());
    const auto matched =
        std::ranges::find_if(logs, [](const ParsedLog& log) { return log.objective.count > 0; });
    if (spec.logs == LogChoice::automatic && matched != logs.end()) {
        std::rotate(logs.begin(), matched, matched + 1);
    }
}

ObjectiveResult evaluate_objective(const Spec& spec, const Point& point,
                                   const std::vector<ParsedLog>& logs,
                                   std::optional<Duration> duration) {
    ObjectiveResult result;
    Scope scope = point;
    const auto use = [&](const std::string& name, const PatternResult& found,
                         const std::string& what) {
        std::ranges::copy(found.caveats, std::back_inserter(result.caveats));
        result.gap_matters =
            result.gap_matters || (found.gap_matters && affects_ranking(spec, name));
        const auto failure = reading_failure(found, what);
        if (!failure) {
            scope.set(name, Value::from_real(found.value.value_or(0)));
        } else if (name == "reading" || has(spec.objective.value.names(), name) ||
                   (found.inconvertible && affects_ranking(spec, name))) {
            result.failure = result.failure ? result.failure : failure;
        } else if (found.inconvertible) {
            result.caveats.push_back({Caveat::Kind::skipped_line, failure->message});
        }
        return failure ? std::nullopt : found.value;
    };
    if (spec.objective.pattern || spec.objective.duration || spec.objective.exec) {
        use("reading", find_objective_reading(spec, logs, duration), "reading");
    }
    for (std::size_t i = 0; i < spec.metrics.size(); ++i) {
        const std::string& name = spec.metrics[i].name;
        result.metrics[name] = use(name, find_metric(spec, logs, i), "reading for " + name);
    }
    if (!result.failure) {
        evaluate_expression(spec.objective.value, scope, result);
    }
    return result;
}

std::optional<double> intermediate_objective(const Spec& spec, const Point& point, double reading,
                                             const std::vector<std::optional<double>>& metrics) {
    if (!std::isfinite(reading)) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    Scope scope = point;
    scope.set("reading", Value::from_real(reading));
    for (std::size_t i = 0; i < metrics.size(); ++i) {
        if (const auto value = metrics[i]; value && std::isfinite(*value)) {
            scope.set(spec.metrics[i].name, Value::from_real(*value));
        }
    }
    ObjectiveResult result;
    evaluate_expression(spec.objective.value, scope, result);
    return result.value;
}

std::string objective_unit(const Spec& spec, const ReadingUnits& units) {
    for (const Metric& metric : spec.metrics) {
        if (spec.objective.unit.empty() && spec.objective.value.text() == metric.name) {
            return metric_unit(metric, units);
        }
    }
    if (!spec.objective.unit.empty() || spec.objective.value.text() != "reading") {
        return spec.objective.unit;
    }
    return spec.objective.duration ? "s" : recorded_unit(units, "reading");
}

std::string metric_unit(const Metric& metric, const ReadingUnits& units) {
    return metric.pattern.unit.empty() ? recorded_unit(units, metric.name) : metric.pattern.unit;
}

} // namespace ztune
