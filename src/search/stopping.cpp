#include "search/stopping.hpp"

#include "extract/prepared.hpp"
#include "search/curves.hpp"
#include "search/gp/forecast.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

using Outcome = Observation::Outcome;
using Rule = StopEarly::Rule;

/// A trial that has run this share of its steps is left to finish.
constexpr double nearly_done = 0.8;

bool learns(const Spec& spec) {
    return spec.sampler <= Sampler::tpe;
}

/// Whether the rule judges a trial at the milestone `step`, which follows the one at `previous`. A
/// log that numbers its readings may have none at a rung, and is then judged at the next.
bool is_judged_at(const StopEarly& early, std::int64_t previous, std::int64_t step) {
    std::int64_t rung = early.start;
    while (early.rule == Rule::asha && rung <= previous) {
        rung *= early.factor;
    }
    return rung <= step;
}

/// `reading 3`, or `step 300` where the log numbers its readings.
std::string place_name(const Spec& spec, std::int64_t step) {
    const auto& reading = spec.objective.reading;
    const bool numbered = reading && Prepared::of(reading->regex)->pattern.step_group;
    return fmt::format("{} {}", numbered ? "step" : "reading", step);
}

/// How a trial stands at one step among the others that came as far. Those that failed or cannot
/// win are left out, so that they push out none that can.
struct Field {
    double own = 0;
    std::vector<double> others;
    /// The last steps of the complete ones.
    std::vector<double> lengths;
    /// The least loss that one of those ended with.
    double best = HUGE_VAL;
    std::int64_t ahead = 0;
    std::int64_t running_ahead = 0;
};

Field field_at(const Spec& spec, const History& history, std::size_t trial, std::int64_t step) {
    Field field;
    // Trials may log at different intervals. So all are averaged at the steps of this one, and only
    // over a stretch that all have readings for.
    const Curve& grid = history[trial].curve;
    std::int64_t from = window_start(step);
    for (const Observation& peer : history) {
        if (!peer.curve.empty() && peer.curve[0].step <= step) {
            from = std::max(from, peer.curve[0].step);
        }
    }
    field.own = level_at(grid, step, grid, from).value_or(HUGE_VAL);
    for (const Observation& peer : history) {
        const bool complete = peer.outcome == Outcome::measured;
        const bool running = peer.outcome == Outcome::pending;
        const auto level = level_at(peer.curve, step, grid, from);
        if (!level || &peer == &history[trial] ||
            (!complete && !running && peer.outcome != Outcome::pruned) ||
            broken_constraint(spec, peer.point) != nullptr) {
            continue;
        }
        field.others.push_back(*level);
        if (complete) {
            field.lengths.push_back(static_cast<double>(last_step(peer.curve)));
            field.best = std::min(field.best, peer.loss);
        }
        field.ahead += *level < field.own ? 1 : 0;
        field.running_ahead += *level < field.own && running && peer.curve.size() > 1 ? 1 : 0;
    }
    return field;
}

/// Whether stopping a trial that has come this far saves steps, and leaves the study a result.
bool can_spare(const Spec& spec, const History& history, const Field& field, std::int64_t reached) {
    const auto is_short_of = [&](double length) {
        return static_cast<double>(reached) < nearly_done * length;
    };
    if (!field.lengths.empty()) {
        return is_short_of(median_of(field.lengths));
    }
    // Each stop starts another trial, and a sampler that learns has nothing to go by yet.
    const bool more_to_come = std::ssize(history) < spec.trials;
    if (more_to_come && learns(spec) &&
        std::ranges::count(history, Outcome::pruned, &Observation::outcome) >=
            std::max<std::int64_t>(spec.trials / 10, 1)) {
        return false;
    }
    // Those that run may yet fail, which is worse if no more are to come; or they may break a
    // bound.
    const std::int64_t cap = spec.objective.reading ? spec.objective.reading->stop_after : 0;
    return field.running_ahead >= (more_to_come ? 2 : 3) &&
           std::ranges::none_of(spec.metrics,
                                [](const Metric& one) { return one.min || one.max; }) &&
           (cap == 0 || is_short_of(static_cast<double>(cap)));
}

std::string shown(const Spec& spec, double loss) {
    return fmt::format("{:.6g}", spec.objective.direction == Direction::minimize ? loss : 0 - loss);
}

/// By the rule alone.
std::string verdict(const Spec& spec, const Field& field, std::int64_t step) {
    const StopEarly& early = spec.stop_early;
    if (std::isinf(field.own)) {
        return fmt::format("its value at {} is not finite", place_name(spec, step));
    }
    if (early.rule == Rule::median) {
        const double median = median_of(field.others);
        return field.own <= median
                   ? ""
                   : fmt::format("{} at {} is worse than the median, {}", shown(spec, field.own),
                                 place_name(spec, step), shown(spec, median));
    }
    const std::int64_t count = std::ssize(field.others) + 1;
    return field.ahead * early.factor < count
               ? ""
               : fmt::format("{} at {} ranks {} of {}, outside the best 1/{}",
                             shown(spec, field.own), place_name(spec, step), field.ahead + 1, count,
                             early.factor);
}

/// How many whole runs the study can afford to give to trials that are behind. It aims to run a
/// little under half of the steps, or as `factor` has it, and spends early, while the sampler and
/// the forecasts have most to learn.
double runs_to_spare(const Spec& spec, const History& history, std::size_t trial, double length) {
    constexpr double most_in_advance = 10;
    const double share = 1.4 / static_cast<double>(spec.stop_early.factor);
    const auto start = static_cast<double>(spec.stop_early.start - 1);
    double spent = 0;
    for (const Observation& seen : history) {
        const double done = (static_cast<double>(last_step(seen.curve)) - start) / (length - start);
        const bool goes_on = seen.outcome == Outcome::pending && &seen != &history[trial];
        spent += std::clamp(done, goes_on ? 0.5 : 0.0, 1.0);
    }
    const auto begun = static_cast<double>(history.size());
    const double advance = std::clamp(0.6 * share * (spec.trials - begun), 0.0, most_in_advance);
    return (share * begun) + advance - spent - 1;
}

/// The rule's verdict, tempered by how the complete trials' curves went on from this step.
///
/// A sampler that learns proposes mostly good points, so their early order says little. Stopping
/// the slow starters would teach it to avoid them, and so they get the benefit of the doubt while
/// there are steps to spare. Its trials also tend to outrank the older ones, so when there are
/// none, `asha` wants more than a good rank.
std::string tempered(const Spec& spec, const History& history, std::size_t trial,
                     const Field& field, std::int64_t step) {
    constexpr double widest_benefit = 2;
    std::string reason = verdict(spec, field, step);
    if (field.lengths.empty() || std::isinf(field.own)) {
        return reason;
    }
    const double spare =
        learns(spec) ? runs_to_spare(spec, history, trial, median_of(field.lengths)) : 0;
    const bool is_tight = learns(spec) && spare < 1 && spec.stop_early.rule == Rule::asha;
    if (reason.empty() && !is_tight) {
        return "";
    }
    const Domain domain(spec);
    const Forecast forecast = forecast_at(domain, history, step);
    if (!forecast) {
        return reason;
    }
    const Outlook outlook = forecast(history[trial]);
    if (outlook.loss - (std::min(spare, widest_benefit) * outlook.doubt) <= field.best) {
        return "";
    }
    return !reason.empty()
               ? reason
               : fmt::format("{} at {} is not on course to clearly beat {}", shown(spec, field.own),
                             place_name(spec, step), shown(spec, field.best));
}

} // namespace

std::string reason_to_prune(const Spec& spec, const History& history, std::size_t trial,
                            std::int64_t judged) {
    const StopEarly& early = spec.stop_early;
    const Curve& curve = history.at(trial).curve;
    const std::int64_t fewest = early.rule == Rule::median ? early.min_trials : 1;
    for (auto at = curve.rbegin();
         early.follows_curves() && at != curve.rend() && at->step > judged; ++at) {
        const std::int64_t previous = std::next(at) == curve.rend() ? 0 : std::next(at)->step;
        if (!is_judged_at(early, previous, at->step)) {
            continue;
        }
        if (const Field field = field_at(spec, history, trial, at->step);
            std::ssize(field.others) >= fewest) {
            return field.ahead > 0 && can_spare(spec, history, field, last_step(curve))
                       ? tempered(spec, history, trial, field, at->step)
                       : "";
        }
    }
    return "";
}

} // namespace ztune
