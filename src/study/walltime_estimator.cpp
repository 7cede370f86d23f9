#include "study/walltime_estimator.hpp"

namespace ztune {

void WalltimeEstimator::add(const Run& run) {
    complete_ += run.state == RunState::complete ? 1 : 0;
    // The end of a lost run may be only when it was found to be gone.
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

std::optional<Duration> WalltimeEstimator::estimate(std::optional<Duration> own) const {
    if (complete_ == 0 || disabled_) {
        return std::nullopt;
    }
    // The fewer trials there are, the likelier it is that the next is longer than all of them.
    const double margin = 1.5 + (3.0 / complete_);
    const Duration time =
        std::chrono::ceil<std::chrono::minutes>(longest_ * margin) + std::chrono::minutes(1);
    const Duration ceiling = own.value_or(queue_default_.value_or(Duration::max()));
    // The queue's minimum is unknown, so a guess that is only a little longer is not worth a job.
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
