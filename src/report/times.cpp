#include "report/times.hpp"

namespace ztune {

bool outran_guess(const Trial& trial, const Run& run) {
    return run.booking.guessed && run.failed_by(Reason::timeout) &&
           &run != trial.last_of(run.repeat);
}

Times times_of(const std::vector<Trial>& trials, Time now) {
    Times times;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            times.used += run.run_time(now);
            if (run.started || !run.job_id.empty()) {
                const Time until = run.started.value_or(run.finished.value_or(now));
                times.queued += std::max(until - run.submitted, Duration::zero());
            }
            if (run.started && run.booking.time) {
                times.requested = times.requested.value_or(Duration()) + *run.booking.time;
                times.used_of_requested += run.run_time(now);
            }
            times.short_guesses += static_cast<int>(outran_guess(trial, run));
        }
    }
    return times;
}

} // namespace ztune
