#include "study/time_keeper.hpp"

namespace ztune {

void TimeKeeper::add(const Run& run) {
    complete_ += run.state == State::complete ? 1 : 0;
    // The end of a lost run may be only when it was found to be gone.
    if (run.finished && !run.failed_by(Reason::lost)) {
        longest_ = std::max(longest_, run.run_time(*run.finished));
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
    return time < ceiling ? std::optional(time) : std::nullopt;
}

bool hit_guess(const Run& run, std::optional<Duration> timeout) {
    return run.booking.guessed && run.failed_by(Reason::timeout) &&
           run.run_time(run.finished.value_or(Time())) < timeout.value_or(Duration::max());
}

} // namespace ztune
