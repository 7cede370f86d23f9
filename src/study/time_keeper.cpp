#include "study/time_keeper.hpp"

namespace ztune {

void TimeKeeper::add(const Run& run) {
    complete_ += run.state == State::complete ? 1 : 0;
    // The end of a lost run may be only when it was found to be gone.
    if (run.finished && !run.failed_by(Reason::lost)) {
        longest_ = std::max(longest_, run.run_time(*run.finished));
    }
    if (was_guess_dropped(run)) {
        dropped_ = std::max(dropped_, run.booking.time.value_or(Duration()));
    }
    if (run.booking.time && !run.booking.guessed) {
        by_default_ = run.booking.time;
    }
}

std::optional<Duration> TimeKeeper::guess(std::optional<Duration> own) const {
    if (complete_ == 0 || given_up_) {
        return std::nullopt;
    }
    // The fewer trials there are, the likelier it is that the next is longer than all of them.
    const double margin = 1.5 + (3.0 / complete_);
    const Duration time =
        std::chrono::ceil<std::chrono::minutes>(longest_ * margin) + std::chrono::minutes(1);
    const Duration ceiling = own.value_or(by_default_.value_or(Duration::max()));
    // The queue's minimum is unknown, so a guess that is only a little longer is not worth a job.
    return time < ceiling && time > 2 * dropped_ ? std::optional(time) : std::nullopt;
}

bool was_guess_dropped(const Run& run) {
    return run.booking.guessed && run.failed_by(Reason::lost) && !run.started;
}

bool hit_guess(const Run& run, std::optional<Duration> timeout) {
    return was_guess_dropped(run) ||
           (run.booking.guessed && run.failed_by(Reason::timeout) &&
            run.run_time(run.finished.value_or(Time())) < timeout.value_or(Duration::max()));
}

} // namespace ztune
