#pragma once

#include "platform/kubernetes/kinds.hpp"
#include "util/time.hpp"

namespace ztune::kube {

/// A timer on the cluster that has expired and ends the job. It is either a deadline or a limit on
/// one pod's wait for another. The trial's outcome depends on the job's state at that moment.
struct TimerExpiry {
    enum class Timer : std::uint8_t {
        time_limit,    ///< a deadline that `set_deadlines` made from the time limit
        base_deadline, ///< a pod's deadline that comes from the base job
        leader_wait,   ///< the init container that waits for the leader pod
        peer_wait,     ///< the program's wait for the job's other pods
    };

    Timer timer = Timer::time_limit;
    Time at;
    /// How long the timer ran.
    Duration length{};
    /// The pod whose timer expired, or null for a job-level deadline.
    const Json* pod = nullptr;
};

/// Returns the first timer that expired by `now`, if any.
std::optional<TimerExpiry> first_expiry(const JobKind& kind, const Json& job,
                                        const std::vector<const Json*>& pods, Time now);

/// Detects a program that timed out waiting for another pod. ztune assumes this if the program
/// fails after several minutes during which another pod had not started. `container` is the spec's
/// setting, and may be empty.
std::optional<TimerExpiry> peer_wait_expiry(const JobKind& kind, const Json& job,
                                            const std::vector<const Json*>& pods,
                                            const std::string& container);

struct JobObjects {
    Json job;
    std::vector<Json> pods;
};

/// Reconstructs the job and its pods as they were just before `time`.
JobObjects rewind_job(Time time, const JobKind& kind, const Json& job,
                      const std::vector<const Json*>& pods);

} // namespace ztune::kube
