#include "report/range_edges.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

/// The fraction of a range that counts as its edge.
constexpr double edge_fraction = 0.04;

/// Returns the value at the edge. For a discrete parameter, `inward` moves that many values inward.
Value value_at_edge(const Parameter& parameter, RangeEdge edge, std::uint64_t inward = 0) {
    if (const auto count = parameter.size()) {
        return parameter.at(edge == RangeEdge::low ? inward : *count - 1 - inward);
    }
    return edge == RangeEdge::low ? parameter.low : parameter.high;
}

bool is_at_edge(const Parameter& parameter, RangeEdge edge, const Point& point) {
    const Value* const value = point.find(parameter.name);
    const auto unit = value != nullptr ? parameter.to_unit(*value) : std::nullopt;
    if (!unit) {
        return false;
    }
    return value->number() == value_at_edge(parameter, edge).number() ||
           (parameter.choices.empty() &&
            (edge == RangeEdge::low ? *unit < edge_fraction : *unit > 1 - edge_fraction));
}

/// Returns whether the edge is a value that nobody would go past: 0, a count of 1, the -1 that
/// means "no limit", or a fraction of 1.
bool is_natural_limit(const Parameter& parameter, RangeEdge edge) {
    const Value end = value_at_edge(parameter, edge);
    if (end.number() == 0) {
        return true;
    }
    if (edge == RangeEdge::low) {
        return end.is_integer() && std::abs(end.number()) == 1 &&
               std::ranges::all_of(parameter.choices, &Value::is_integer);
    }
    return end.number() == 1 && !parameter.log &&
           value_at_edge(parameter, RangeEdge::low).number() >= 0;
}

/// Returns whether the best point would break a constraint if it moved just past the edge.
bool is_blocked_by_constraint(const StudySummary& summary, const Parameter& parameter,
                              RangeEdge edge) {
    const Value end = value_at_edge(parameter, edge);
    const Value inner =
        parameter.size()
            ? value_at_edge(parameter, edge, 1)
            : parameter.from_unit(edge == RangeEdge::low ? edge_fraction : 1 - edge_fraction);
    // Choices such as 2, 4, 8 usually continue geometrically.
    const bool by_ratio = (!parameter.choices.empty() || (parameter.log && !parameter.size())) &&
                          end.number() > 0 && inner.number() > 0;
    const double past = by_ratio ? end.number() * end.number() / inner.number()
                                 : (2 * end.number()) - inner.number();
    Point point = summary.best_trial().point;
    point.set(parameter.name, Value::from_real(past));
    try {
        return violated_constraint(summary.spec.constraints, point) != nullptr;
    } catch (const Error&) {
        return true;
    }
}

bool has_tie_off_edge(const StudySummary& summary, const Parameter& parameter, RangeEdge edge) {
    return std::ranges::any_of(summary.trials, [&](const Trial& trial) {
        return trial.run().value == summary.best_trial().run().value &&
               trial.point.find(parameter.name) != nullptr &&
               !is_at_edge(parameter, edge, trial.point) &&
               summary.spec.ranking().is_eligible(trial);
    });
}

} // namespace

std::optional<RangeEdge> edge_to_widen(const StudySummary& summary, const Parameter& parameter) {
    if (!summary.best || !parameter.is_ordered() || parameter.size().value_or(3) < 3) {
        return std::nullopt;
    }
    for (const RangeEdge edge : {RangeEdge::low, RangeEdge::high}) {
        if (is_at_edge(parameter, edge, summary.best_trial().point) &&
            !is_natural_limit(parameter, edge) &&
            !is_blocked_by_constraint(summary, parameter, edge) &&
            !has_tie_off_edge(summary, parameter, edge)) {
            return edge;
        }
    }
    return std::nullopt;
}

std::string edge_advice(const StudySummary& summary, const Parameter& parameter, RangeEdge edge) {
    const Value& value = *summary.best_trial().point.find(parameter.name);
    const Value end = value_at_edge(parameter, edge);
    const bool low = edge == RangeEdge::low;
    const std::string start = fmt::format(
        "The best value of {} ({}) is {} the {} edge of its", parameter.name, value.text(),
        value.number() == end.number() ? "at" : "near", low ? "lower" : "upper");
    if (!parameter.choices.empty()) {
        return fmt::format("{} choices. To search further, add a {} choice, increase 'trials' and "
                           "run the spec again.",
                           start, low ? "smaller" : "larger");
    }
    // With a step, the last value may be below `high`, so a small increase might add no value.
    if (!low && end.number() < parameter.high.number()) {
        return fmt::format("{} range. To search further, set 'high' to {:.12g} or more, increase "
                           "'trials' and run the spec again.",
                           start, (2 * end.number()) - value_at_edge(parameter, edge, 1).number());
    }
    return fmt::format(
        "{} range. To search further, set {} {}, increase 'trials' and run the spec again.", start,
        low ? "'low' below" : "'high' above", (low ? parameter.low : parameter.high).text());
}

} // namespace ztune
