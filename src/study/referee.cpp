#include "study/referee.hpp"

#include "extract/score.hpp"
#include "search/stopping.hpp"
#include "study/standings.hpp"

#include <fmt/core.h>

namespace ztune {

void Referee::tell(const Trial& trial) {
    if (spec_.stop_early.rule != StopEarly::Rule::none) {
        const auto number = static_cast<std::size_t>(trial.number);
        history_.resize(std::max(history_.size(), number + 1));
        history_[number] = observe(spec_, trial);
        allowed_.clear();
    }
}

std::string Referee::judge_curve(const Trial& trial, const Run& run, std::int64_t judged) {
    if (!spec_.stop_early.follows_curves() || run.repeat > 0) {
        return "";
    }
    const auto number = static_cast<std::size_t>(trial.number);
    history_.at(number).curve = losses_of(spec_, run.curve);
    const std::string reason =
        trial.baseline ? "" : reason_to_prune(spec_, history_, number, judged);
    if (!reason.empty()) {
        history_[number].outcome = Observation::Outcome::pruned;
    }
    return reason;
}

std::string Referee::judge_time(const Trial& trial, const Run& run, Duration elapsed,
                                const LogReader* log) {
    if (spec_.stop_early.rule != StopEarly::Rule::slower || run.repeat > 0 || trial.baseline) {
        return "";
    }
    if (!allowed_.contains(trial.number)) {
        allowed_[trial.number] = time_allowed(spec_, history_, trial.point);
    }
    const std::optional<double> allowed = allowed_[trial.number];
    if (!allowed || to_seconds(elapsed) <= *allowed) {
        return "";
    }
    // It may have printed a winning time, and be saving its work.
    const auto reading = log != nullptr ? log->reading_so_far() : std::nullopt;
    const auto value =
        reading ? value_so_far(spec_, trial.point, *reading, log->metrics_so_far()) : std::nullopt;
    return value && loss_of(spec_, *value) <= loss_to_beat(spec_, history_)
               ? ""
               : fmt::format("still running after {}, too long to win", format_duration(elapsed));
}

void extend_curve(const Spec& spec, const Point& point, LogReader& reader, Run& run) {
    const Curve& readings = reader.curve();
    const std::int64_t known = run.curve.empty() ? 0 : run.curve.back().step;
    for (auto next = std::ranges::upper_bound(readings, known, {}, &Milestone::step);
         next != readings.end(); ++next) {
        const auto index = static_cast<std::size_t>(next - readings.begin());
        if (const auto value = value_so_far(spec, point, next->value, reader.metrics_at(index))) {
            run.curve.push_back({next->step, *value});
        }
    }
}

} // namespace ztune
