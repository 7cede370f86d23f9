#pragma once

#include "platform/kubernetes/kinds.hpp"
#include "util/time.hpp"

namespace ztune::kube {

/// A timer on the cluster that has run out and ends the job: a deadline, or a limit on one pod's
/// wait for another. What it means for the trial depends on the state of the job at that moment.
struct TimerExpiry {
    enum class Timer : std::uint8_t {
        time_limit,    ///< a deadline that `set_deadlines` made from the time limit
        base_deadline, ///< a pod's deadline that comes from the base job
        leader_wait,   ///< the init container that waits for the leading pod
        peer_wait,     ///< the program's own wait for the job's other pods
    };

    Timer timer = Timer::time_limit;
    Time at;
    /// How long the timer ran.
    Duration length{};
    /// Null for a deadline of the job as a whole.
    const Json* pod = nullptr;
};

/// The first timer that ran out, if any did by `now`.
std::optional<TimerExpiry> first_expiry(const JobKind& kind, const Json& job,
                                        const std::vector<const Json*>& pods, Time now);

/// A program that fails after minutes in which another of the job's pods has not started is taken
/// to have given up waiting for it. `container` is the spec's, or empty.
std::optional<TimerExpiry> peer_wait_expiry(const JobKind& kind, const Json& job,
                                            const std::vector<const Json*>& pods,
                                            const std::string& container);

/// A job and its pods.
struct JobObjects {
    Json job;
    std::vector<Json> pods;
};

/// Reconstructs the job and its pods as they were just before `time`.
JobObjects rewind_job(Time time, const JobKind& kind, const Json& job,
                      const std::vector<const Json*>& pods);

} // namespace ztune::kube
