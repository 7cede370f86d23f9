#include "report/insights.hpp"

#include "analysis/axis_split.hpp"
#include "analysis/importance.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

#include <array>
#include <cmath>

namespace ztune {
namespace {

/// The complete trials that have a value, including the disqualified ones.
struct CompleteTrials {
    std::vector<UnitVector> points;
    std::vector<double> losses;
    std::vector<int> numbers;

    [[nodiscard]] bool varies_along(std::size_t axis) const {
        return std::ranges::any_of(points, [&](const UnitVector& encoded) {
            const double first = points[0][axis];
            return std::isnan(first) ? !std::isnan(encoded[axis]) : encoded[axis] != first;
        });
    }
};

void add_choice(const Value& value, Parameter& parameter) {
    if (parameter.canonical_value(value)) {
        return;
    }
    std::vector<Value> choices = parameter.choices.items();
    choices.insert(value.is_number() && parameter.is_ordered()
                       ? std::ranges::upper_bound(choices, value.number(), {}, &Value::number)
                       : choices.end(),
                   value);
    parameter.choices = ValueList(std::move(choices));
}

void widen_range(const Value& value, Parameter& parameter) {
    if (!value.is_number() || parameter.to_unit(value)) {
        return;
    }
    (value.number() < parameter.low.number() ? parameter.low : parameter.high) = value;
    // The earlier range may have had another step, scale or type.
    parameter.step.reset();
    parameter.log = parameter.log && value.number() > 0;
    if (!value.is_integer()) {
        parameter.type = Parameter::Type::real;
    }
}

bool spans_decades(const Parameter& parameter) {
    return parameter.low.number() > 0 && parameter.high.number() >= 100 * parameter.low.number();
}

/// Returns the space with its ranges and choices widened to include every trial. This is needed
/// because the spec may have been narrowed after its first trials ran.
SearchSpace searched_space(const SearchSpace& present, const std::vector<Trial>& trials) {
    SearchSpace space = present;
    for (const Trial& trial : trials) {
        const std::vector<const Value*> values = parameter_values(space, trial.point);
        for (std::size_t i = 0; i < space.size(); ++i) {
            if (values[i] == nullptr) {
                continue;
            }
            if (space[i].type == Parameter::Type::categorical) {
                add_choice(*values[i], space[i]);
            } else {
                widen_range(*values[i], space[i]);
            }
        }
    }
    for (std::size_t i = 0; i < space.size(); ++i) {
        // A range that was narrowed to one value has usually lost its `log` key, so guess it.
        space[i].log = space[i].log || (present[i].size() == 1U && spans_decades(space[i]));
    }
    return space;
}

UnitVector encode_point(const SearchSpace& space, const Point& point) {
    UnitVector encoded;
    for (const Value* const value : parameter_values(space, point)) {
        const auto unit =
            value != nullptr ? space[encoded.size()].to_unit_unbounded(*value) : std::nullopt;
        encoded.push_back(unit.value_or(std::nan("")));
    }
    return encoded;
}

CompleteTrials complete_trials(const StudySummary& summary, const SearchSpace& space) {
    CompleteTrials measured;
    for (const Trial& trial : summary.trials) {
        if (const auto value = trial.run().value;
            value && trial.run().state == RunState::complete) {
            measured.points.push_back(encode_point(space, trial.point));
            measured.losses.push_back(summary.spec.ranking().loss(*value));
            measured.numbers.push_back(trial.number);
        }
    }
    return measured;
}

/// Returns where and when each ended run ran, including repeats and reruns.
std::vector<JobPlacement> job_placements(const StudySummary& summary, const SearchSpace& space) {
    std::vector<JobPlacement> placements;
    for (const Trial& trial : summary.trials) {
        const Time origin = summary.trials[0].runs[0].submitted;
        for (const Run& run : trial.runs) {
            if (run.started && run.finished) {
                placements.push_back({run.node, to_seconds(*run.started - origin),
                                      to_seconds(*run.finished - origin),
                                      run.value && run.state == RunState::complete
                                          ? std::optional(summary.spec.ranking().loss(*run.value))
                                          : std::nullopt,
                                      encode_point(space, trial.point)});
            }
        }
    }
    return placements;
}

/// Adds advice if the failed trials share a setting that few complete trials have.
void explain_failures(const StudySummary& summary, const EncodedSpace& encoded_space,
                      std::vector<UnitVector> points, Insights& insights) {
    std::vector<std::size_t> failed;
    std::vector<const Trial*> trials(points.size());
    for (const Trial& trial : summary.trials) {
        if (trial.run().state == RunState::failed && !trial.run().failed_by(FailureReason::lost)) {
            failed.push_back(points.size());
            points.push_back(encode_point(encoded_space.spec().space, trial.point));
            trials.push_back(&trial);
        }
    }
    if (const auto split = find_axis_split(encoded_space, points, failed)) {
        constexpr std::array signs{"=", ">=", "<="};
        insights.failure_parameter = summary.spec.space[split->axis].name;
        insights.advice.push_back(fmt::format(
            "All {} failed trials have {} {} {}, as {} of the complete ones {}.", failed.size(),
            insights.failure_parameter, signs.at(static_cast<std::size_t>(split->side)),
            excerpt(trials[split->boundary]->point.find(insights.failure_parameter)->text()),
            split->inside == failed.size() ? "none" : std::to_string(split->inside - failed.size()),
            split->inside > failed.size() + 1 ? "do" : "does"));
    }
}

/// One end of a range or of a list of ordered choices.
enum class RangeEdge : std::uint8_t { low, high };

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

/// Returns the edge that the best trial lies at or near, if widening the range there could help. It
/// cannot help if the edge is a natural limit, if a constraint blocks the way, or if a trial away
/// from the edge has the same value.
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

/// Returns a sentence that tells the user how to widen the range.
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

/// Returns whether, in nearly all pairs of trials, the trial nearer to `edge` is better.
bool improves_towards(const CompleteTrials& measured, std::size_t axis, RangeEdge edge) {
    constexpr int min_pairs = 3;
    constexpr double min_agreement = 0.85;
    int pairs = 0;
    int agreeing = 0;
    for (std::size_t i = 0; i < measured.points.size(); ++i) {
        for (std::size_t k = 0; k < measured.points.size(); ++k) {
            if (measured.points[i][axis] < measured.points[k][axis]) {
                const double rise = measured.losses[k] - measured.losses[i];
                ++pairs;
                agreeing += static_cast<int>(edge == RangeEdge::low ? rise > 0 : rise < 0);
            }
        }
    }
    return pairs >= min_pairs && agreeing >= min_agreement * pairs;
}

std::string why_no_importances(const std::vector<double>& losses) {
    if (losses.size() < Importances::min_trials) {
        return fmt::format("It takes at least {} complete trials to tell which parameters matter.",
                           Importances::min_trials);
    }
    if (std::ranges::min(losses) == std::ranges::max(losses)) {
        return std::string(Insights::identical_values_line);
    }
    return fmt::format("No parameter's effect stands out from the noise in {} complete trials.",
                       losses.size());
}

std::string why_importances_rough(const StudySummary& summary, const CompleteTrials& measured,
                                  const Importances& importances, std::size_t parameters) {
    const std::size_t complete = measured.losses.size();
    const double explained = importances.explained_variance;
    const std::size_t trials_per_parameter = explained > 0.95 ? 4 : 8;
    constexpr double min_explained = 0.75;
    Strings reasons;
    if (complete < trials_per_parameter * parameters) {
        reasons.push_back(fmt::format("there are only {} complete trials for {} parameters",
                                      complete, parameters));
    }
    if (explained < min_explained) {
        reasons.push_back(fmt::format("the parameters explain only about {:.0f}% of the variation",
                                      std::max(std::round(explained * 20), 1.0) * 5));
    }
    const int left_out = summary.count(RunState::failed) + summary.count(RunState::pruned);
    if (static_cast<std::size_t>(left_out) * 4 > complete) {
        reasons.push_back(fmt::format("{} failed or pruned trials are left out", left_out));
    }
    Strings outliers;
    for (const std::size_t k : importances.outliers) {
        outliers.push_back(std::to_string(measured.numbers[k]));
    }
    if (!outliers.empty()) {
        reasons.push_back(
            fmt::format("trial{} {} {} left out as {}", outliers.size() == 1 ? "" : "s",
                        excerpt(join(outliers, ", "), 60), outliers.size() == 1 ? "was" : "were",
                        outliers.size() == 1 ? "an outlier" : "outliers"));
    }
    Strings rarely_active;
    for (const std::size_t axis : importances.rarely_active) {
        rarely_active.push_back(summary.spec.space[axis].name);
    }
    if (!rarely_active.empty()) {
        reasons.push_back("too few trials use " + excerpt(join(rarely_active, ", "), 100) +
                          " to measure the effect");
    }
    if (parameters > Importances::max_axes) {
        reasons.push_back(
            fmt::format("only the {} parameters with the clearest effects were analysed",
                        Importances::max_axes));
    }
    return reasons.empty() ? "" : "The importances are rough: " + join(reasons, "; ") + ".";
}

} // namespace

Insights compute_insights(const StudySummary& summary) {
    constexpr std::size_t max_advice = 5;
    const SearchSpace& space = summary.spec.space;
    Spec searched = summary.spec;
    searched.space = searched_space(space, summary.trials);
    const EncodedSpace encoded_space(searched);
    const CompleteTrials measured = complete_trials(summary, searched.space);
    const std::size_t complete = measured.losses.size();
    const Importances importances =
        compute_importances(encoded_space, measured.points, measured.losses);
    const std::vector<double>& shares = importances.shares;
    std::vector<std::size_t> axes;
    for (std::size_t i = 0; i < space.size(); ++i) {
        if ((measured.varies_along(i) && !has(importances.rarely_active, i)) ||
            (!shares.empty() && shares[i] > 0)) {
            axes.push_back(i);
        }
    }

    Insights insights;
    insights.identical_values = are_identical(measured.losses);
    if (shares.empty()) {
        insights.importance_caveat = why_no_importances(measured.losses);
    } else {
        std::ranges::stable_sort(axes, std::greater(), [&](std::size_t i) { return shares[i]; });
        for (const std::size_t i : axes) {
            insights.importances.push_back({space[i].name, shares[i]});
        }
        insights.importance_caveat =
            why_importances_rough(summary, measured, importances, axes.size());
    }
    // A short sweep over one or two parameters can show a clear trend, even though it has too few
    // trials for the importance model.
    const bool is_sweep = complete >= 3 * axes.size() && complete < 2 * Importances::min_trials;
    for (const std::size_t i : axes) {
        const bool may_matter = shares.empty() ? is_sweep : shares[i] >= Insights::min_importance;
        if (!may_matter || insights.advice.size() == max_advice) {
            break;
        }
        const auto edge = edge_to_widen(summary, space[i]);
        if (edge && (!shares.empty() || improves_towards(measured, i, *edge))) {
            insights.advice.push_back(edge_advice(summary, space[i], *edge));
        }
    }
    explain_failures(summary, encoded_space, measured.points, insights);
    insights.node_effects =
        find_node_effects(encoded_space, job_placements(summary, searched.space));
    return insights;
}

} // namespace ztune
