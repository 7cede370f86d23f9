#include "study/study_pruner.hpp"

#include "metrics/objective.hpp"
#include "search/curves.hpp"

#include <fmt/core.h>

namespace ztune {

void StudyPruner::update(const Trial& trial) {
    if (spec_.stop_early.uses_curves() || limits_run_time()) {
        const auto number = static_cast<std::size_t>(trial.number);
        history_.resize(std::max(history_.size(), number + 1));
        history_[number] = to_observation(spec_.ranking(), trial);
        time_limits_.clear();
    }
}

std::string StudyPruner::check_curve(const Trial& trial, const Run& run, std::int64_t judged) {
    if (!spec_.stop_early.uses_curves() || run.repeat > 0) {
        return "";
    }
    const auto number = static_cast<std::size_t>(trial.number);
    history_.at(number).curve = spec_.ranking().losses(run.curve);
    const std::string reason =
        trial.baseline ? "" : pruner_->reason_to_prune(history_, number, judged);
    if (!reason.empty()) {
        history_[number].outcome = Outcome::pruned;
    }
    return reason;
}

std::string StudyPruner::check_run_time(const Trial& trial, const Run& run, Duration elapsed,
                                        const LogReader* log) {
    if (run.repeat > 0 || trial.baseline) {
        return "";
    }
    if (!time_limits_.contains(trial.number)) {
        time_limits_[trial.number] = pruner_->time_limit(history_, trial.point);
    }
    const std::optional<double> allowed = time_limits_[trial.number];
    if (!allowed || to_seconds(elapsed) <= *allowed) {
        return "";
    }
    // The job may have printed a winning time already, and be saving its work.
    const auto reading = log != nullptr ? log->reading_so_far() : std::nullopt;
    const auto value =
        reading ? intermediate_objective(spec_, trial.point, *reading, log->metrics_so_far())
                : std::nullopt;
    return value && spec_.ranking().loss(*value) <= loss_to_beat(spec_, history_)
               ? ""
               : fmt::format("still running after {}, too long to win", format_duration(elapsed));
}

void extend_curve(const Spec& spec, const Point& point, LogReader& reader, Run& run) {
    const Curve& readings = reader.curve();
    const std::int64_t known = last_step(run.curve);
    for (auto next = std::ranges::upper_bound(readings, known, {}, &IntermediateValue::step);
         next != readings.end(); ++next) {
        const auto index = static_cast<std::size_t>(next - readings.begin());
        if (const auto value =
                intermediate_objective(spec, point, next->value, reader.metrics_at(index))) {
            run.curve.push_back({next->step, *value});
        }
    }
}

} // namespace ztune
