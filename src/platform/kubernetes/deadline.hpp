#pragma once

#include "platform/kubernetes/kinds.hpp"
#include "util/time.hpp"

namespace ztune::kube {

// A trial's time limit is the smaller of the spec's timeout and the base job's own deadline. It
// counts from the start of the last rank, and ztune enforces it. So that it also holds while no
// ztune runs, each pod gets an activeDeadlineSeconds, which the kubelet enforces. That deadline
// includes image pulls, init containers and the wait for other pods, so an allowance is added.

/// The time that a study's jobs may take to start. It grows when a job needs more.
struct StartAllowance {
    /// With the usual 30 s of termination grace, a pod is gone two minutes after its time limit.
    Duration time = std::chrono::seconds(90);
    /// A pod whose init container timed out waiting for a slow leader, or null. Later pods of the
    /// same role wait without a limit.
    Json leader_wait_pod;
};

/// Sets the deadlines for a job's time limit. Call it after `add_identity`. A job-level deadline is
/// replaced, because it would also count time in the queue and would delete the logs.
void set_deadlines(const JobKind& kind, Json& job, std::optional<Duration> timeout,
                   const StartAllowance& allowance);

/// Returns the time limit that `set_deadlines` recorded in the job.
std::optional<Duration> time_limit_of(const Json& job);
/// Returns the base job's deadline, which `set_deadlines` also recorded.
std::optional<Duration> base_deadline_of(const Json& job);

/// Parses a field that holds a positive number of seconds.
std::optional<Duration> parse_seconds(const Json& field);

} // namespace ztune::kube
