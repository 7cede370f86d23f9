#include "report/insights.hpp"

#include "report/columns.hpp"
#include "report/edges.hpp"
#include "search/gp/importance.hpp"
#include "study/standings.hpp"

#include <cmath>

namespace ztune {
namespace {

/// The trials that have a value, whether or not it can win.
struct Measured {
    std::vector<Units> points;
    std::vector<double> losses;

    [[nodiscard]] bool varies_along(std::size_t axis) const {
        return std::ranges::any_of(points, [&](const Units& units) {
            const double first = points[0][axis];
            return std::isnan(first) ? !std::isnan(units[axis]) : units[axis] != first;
        });
    }
};

Measured measured_in(const Summary& summary) {
    const Space& space = summary.spec.space;
    Measured measured;
    for (const Trial& trial : summary.trials) {
        if (const Run& run = trial.run(); run.state == State::complete && run.value) {
            Units& units = measured.points.emplace_back();
            for (const Value* const value : values_in(space, trial.point)) {
                const auto unit =
                    value != nullptr ? space[units.size()].locate(*value) : std::nullopt;
                units.push_back(unit.value_or(std::nan("")));
            }
            measured.losses.push_back(loss_of(summary.spec, *run.value));
        }
    }
    return measured;
}

/// Whether the trials, taken in pairs, nearly all get better towards that end of the axis.
bool improves_towards(const Measured& measured, std::size_t axis, Edge edge) {
    constexpr int fewest_pairs = 3;
    constexpr double nearly_all = 0.85;
    int pairs = 0;
    int agreeing = 0;
    for (std::size_t i = 0; i < measured.points.size(); ++i) {
        for (std::size_t k = 0; k < measured.points.size(); ++k) {
            if (measured.points[i][axis] < measured.points[k][axis]) {
                const double rise = measured.losses[k] - measured.losses[i];
                ++pairs;
                agreeing += (edge == Edge::low ? rise > 0 : rise < 0) ? 1 : 0;
            }
        }
    }
    return pairs >= fewest_pairs && agreeing >= nearly_all * pairs;
}

std::string why_none(const std::vector<double>& losses) {
    if (losses.size() < Importances::fewest_trials) {
        return fmt::format("It takes at least {} complete trials to tell which parameters matter.",
                           Importances::fewest_trials);
    }
    if (std::ranges::min(losses) == std::ranges::max(losses)) {
        return "Every complete trial gave the same value: check that the parameters reach the job.";
    }
    return fmt::format("No parameter's effect stands out from the noise in {} complete trials.",
                       losses.size());
}

std::string why_rough(const Summary& summary, std::size_t complete, std::size_t parameters,
                      double explained) {
    const std::size_t trials_per_parameter = explained > 0.95 ? 4 : 8;
    constexpr double most = 0.75;
    Strings reasons;
    if (complete < trials_per_parameter * parameters) {
        reasons.push_back(
            fmt::format("{} complete trials are few for {} parameters", complete, parameters));
    }
    if (explained < most) {
        reasons.push_back(fmt::format("the parameters explain only about {:.0f}% of the variation",
                                      std::max(std::round(explained * 20), 1.0) * 5));
    }
    const int left_out = summary.count(State::failed) + summary.count(State::pruned);
    if (static_cast<std::size_t>(left_out) * 4 > complete) {
        reasons.push_back(fmt::format("{} failed or pruned trials are left out", left_out));
    }
    if (parameters > Importances::most_axes) {
        reasons.push_back(
            fmt::format("only the {} parameters with the plainest effects are weighed",
                        Importances::most_axes));
    }
    return reasons.empty() ? "" : "The importances are rough: " + join(reasons, "; ") + ".";
}

} // namespace

Insights insights_of(const Summary& summary) {
    constexpr double least_share_for_advice = 0.03;
    constexpr std::size_t most_advice = 5;
    const Space& space = summary.spec.space;
    const Domain domain(summary.spec);
    const Measured measured = measured_in(summary);
    const std::size_t complete = measured.losses.size();
    const auto [shares, explained] = importances_of(domain, measured.points, measured.losses);
    std::vector<std::size_t> axes;
    for (std::size_t i = 0; i < space.size(); ++i) {
        if (measured.varies_along(i) || (!shares.empty() && shares[i] > 0)) {
            axes.push_back(i);
        }
    }

    Insights insights;
    if (shares.empty()) {
        insights.caveat = why_none(measured.losses);
    } else {
        std::ranges::stable_sort(axes, std::greater(),
                                 [&all = shares](std::size_t i) { return all[i]; });
        for (const std::size_t i : axes) {
            insights.importances.push_back({space[i].name, shares[i]});
        }
        insights.caveat = why_rough(summary, complete, axes.size(), explained);
    }
    // A short sweep of a parameter or two can show a plain trend that is too little for the model.
    const bool is_sweep = complete >= 3 * axes.size() && complete < 2 * Importances::fewest_trials;
    for (const std::size_t i : axes) {
        const bool may_matter = shares.empty() ? is_sweep : shares[i] >= least_share_for_advice;
        if (!may_matter || insights.advice.size() == most_advice) {
            break;
        }
        const auto edge = open_edge(summary, space[i]);
        if (edge && (!shares.empty() || improves_towards(measured, i, *edge))) {
            insights.advice.push_back(edge_advice(summary, space[i], *edge));
        }
    }
    return insights;
}

} // namespace ztune
