#pragma once

#include "platform/kubernetes/kinds.hpp"
#include "util/time.hpp"

namespace ztune::kube {

// A trial's time limit is the smaller of the spec's timeout and the base job's own deadline. It
// counts from the start of the last rank, and ztune enforces it. So that it also holds while no
// ztune runs, each pod gets an activeDeadlineSeconds, which the kubelet enforces. That deadline
// includes image pulls, init containers and the wait for other pods, so an allowance is added.

/// How long a study's jobs may take to start. It grows when a job turns out to need more.
struct StartAllowance {
    /// With the usual 30 s of termination grace, a pod is gone two minutes after its time limit.
    Duration time = std::chrono::seconds(90);
    /// A pod in which the operator's init container gave up waiting for a slow leading pod, or
    /// null. Later pods of its role wait without a limit.
    Json leader_wait_pod;
};

/// Gives a job that has its identity the deadlines for its time limit. Any deadline of the job as
/// a whole is replaced, because it would also run in the queue, and would delete the logs.
void set_deadlines(const JobKind& kind, Json& job, std::optional<Duration> timeout,
                   const StartAllowance& allowance);

/// The time limit that `set_deadlines` recorded in the job.
std::optional<Duration> time_limit_of(const Json& job);
/// The same, but only if it is the base job's own deadline.
std::optional<Duration> base_deadline_of(const Json& job);

/// A field that holds a positive number of seconds.
std::optional<Duration> parse_seconds(const Json& field);

} // namespace ztune::kube
