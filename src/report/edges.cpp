#include "report/edges.hpp"

#include "study/standings.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

/// The share of a range that counts as its edge.
constexpr double near = 0.04;

const Trial& best_of(const Summary& summary) {
    return summary.trials.at(summary.best.value_or(0));
}

/// The value at that end, or so many values further in.
Value end_of(const Parameter& parameter, Edge edge, std::uint64_t inward = 0) {
    if (const auto count = parameter.size()) {
        return parameter.at(edge == Edge::low ? inward : *count - 1 - inward);
    }
    return edge == Edge::low ? parameter.low : parameter.high;
}

bool lies_at(const Parameter& parameter, Edge edge, const Point& point) {
    const Value* const value = point.find(parameter.name);
    const auto unit = value != nullptr ? parameter.to_unit(*value) : std::nullopt;
    if (!unit) {
        return false;
    }
    return value->number() == end_of(parameter, edge).number() ||
           (parameter.choices.empty() && (edge == Edge::low ? *unit < near : *unit > 1 - near));
}

/// Zero, a count of one or the -1 that stands for no limit, or a share of one.
bool is_natural_limit(const Parameter& parameter, Edge edge) {
    const Value end = end_of(parameter, edge);
    if (end.number() == 0) {
        return true;
    }
    if (edge == Edge::low) {
        return end.is_integer() && std::abs(end.number()) == 1 &&
               std::ranges::all_of(parameter.choices, &Value::is_integer);
    }
    return end.number() == 1 && !parameter.log && end_of(parameter, Edge::low).number() >= 0;
}

/// Whether a constraint refuses the best point with this parameter a little past the end.
bool is_walled(const Summary& summary, const Parameter& parameter, Edge edge) {
    const Value end = end_of(parameter, edge);
    const Value inner = parameter.size() ? end_of(parameter, edge, 1)
                                         : parameter.from_unit(edge == Edge::low ? near : 1 - near);
    // Choices such as 2, 4, 8 mostly go on by their ratio.
    const bool by_ratio = (!parameter.choices.empty() || (parameter.log && !parameter.size())) &&
                          end.number() > 0 && inner.number() > 0;
    const double past = by_ratio ? end.number() * end.number() / inner.number()
                                 : (2 * end.number()) - inner.number();
    Point point = best_of(summary).point;
    point.set(parameter.name, Value::of_real(past));
    try {
        return broken_constraint(summary.spec, point) != nullptr;
    } catch (const Error&) {
        return true;
    }
}

bool is_tied_further_in(const Summary& summary, const Parameter& parameter, Edge edge) {
    return std::ranges::any_of(summary.trials, [&](const Trial& trial) {
        return trial.run().value == best_of(summary).run().value &&
               trial.point.find(parameter.name) != nullptr &&
               !lies_at(parameter, edge, trial.point) && can_win(summary.spec, trial);
    });
}

} // namespace

std::optional<Edge> open_edge(const Summary& summary, const Parameter& parameter) {
    if (!summary.best || !parameter.ordered() || parameter.size().value_or(3) < 3) {
        return std::nullopt;
    }
    for (const Edge edge : {Edge::low, Edge::high}) {
        if (lies_at(parameter, edge, best_of(summary).point) &&
            !is_natural_limit(parameter, edge) && !is_walled(summary, parameter, edge) &&
            !is_tied_further_in(summary, parameter, edge)) {
            return edge;
        }
    }
    return std::nullopt;
}

std::string edge_advice(const Summary& summary, const Parameter& parameter, Edge edge) {
    const Value& value = *best_of(summary).point.find(parameter.name);
    const Value end = end_of(parameter, edge);
    const bool low = edge == Edge::low;
    const std::string start =
        fmt::format("The best {}, {}, lies {} the {} edge of its", parameter.name, value.text(),
                    value.number() == end.number() ? "at" : "near", low ? "lower" : "upper");
    if (!parameter.choices.empty()) {
        return fmt::format("{} choices: add a {} one, raise trials, and run again.", start,
                           low ? "smaller" : "larger");
    }
    // With a step, a range may end short of its next value.
    if (!low && end.number() < parameter.high.number()) {
        return fmt::format("{} range: set high to {:.12g} or more, raise trials, and run again.",
                           start, (2 * end.number()) - end_of(parameter, edge, 1).number());
    }
    return fmt::format("{} range: set {} {}, raise trials, and run again.", start,
                       low ? "low below" : "high above",
                       (low ? parameter.low : parameter.high).text());
}

} // namespace ztune
