#include "study/run/walltime_estimator.hpp"

namespace ztune {

void WalltimeEstimator::add(const Run& run) {
    complete_ += run.state == RunState::complete ? 1 : 0;
    // A lost run's end time may only be the time at which ztune noticed the loss.
    if (run.finished && !run.failed_by(FailureReason::lost)) {
        longest_ = std::max(longest_, run.run_time(*run.finished));
    }
    if (was_estimate_dropped(run)) {
        dropped_ = std::max(dropped_, run.resources.time.value_or(Duration()));
    }
    if (run.resources.time && !run.resources.estimated) {
        queue_default_ = run.resources.time;
    }
}

std::optional<Duration> WalltimeEstimator::estimate(std::optional<Duration> script_limit) const {
    if (complete_ == 0 || disabled_) {
        return std::nullopt;
    }
    // With few trials, the next one is more likely to be the longest so far, so the margin is
    // larger.
    const double margin = 1.5 + (3.0 / complete_);
    const Duration time =
        std::chrono::ceil<std::chrono::minutes>(longest_ * margin) + std::chrono::minutes(1);
    const Duration ceiling = script_limit.value_or(queue_default_.value_or(Duration::max()));
    // The queue's minimum is unknown, so an estimate must be well above one that was dropped.
    return time < ceiling && time > 2 * dropped_ ? std::optional(time) : std::nullopt;
}

bool was_estimate_dropped(const Run& run) {
    return run.resources.estimated && run.failed_by(FailureReason::lost) && !run.started;
}

bool failed_by_estimate(const Run& run, std::optional<Duration> timeout) {
    return was_estimate_dropped(run) ||
           (run.resources.estimated && run.failed_by(FailureReason::timeout) &&
            run.run_time(run.finished.value_or(Time())) < timeout.value_or(Duration::max()));
}

} // namespace ztune
