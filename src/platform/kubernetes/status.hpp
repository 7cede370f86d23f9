#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/pending_reason.hpp"

namespace ztune::kube {

struct ContainerState {
    std::string name;
    bool has_run = false;
    bool unfinished = false;
    /// The container's node may never answer again.
    bool maybe_unreachable = false;
    /// The container crashed and was restarted, so the crash is in the `previous` log.
    bool use_previous_log = false;
    std::string pod = {}; // NOLINT(readability-redundant-member-init)
    /// The container has crashed for the first time, and the kubelet may restart it at any moment.
    bool may_restart = false;
};

/// The state of a job and its pods at one moment.
struct KubeJobSnapshot {
    JobStatus status;
    /// Maps each log stream to a pod's main container, or to a failed init container or sidecar.
    std::map<std::string, ContainerState> containers;
    PendingReason pending;
    /// The failure to report if an unreachable node does not come back.
    std::optional<Failure> node_failure;
    /// The job has ended, but its controller has not reported that yet.
    bool end_is_inferred = false;
    /// A pod is still running, and may yet print the result or show why the job failed.
    bool has_running_pod = false;
    /// The start allowance for later jobs, if this job started too slowly for its deadline.
    Duration start_allowance{};
    /// The pod that timed out waiting for a leader that was only slow, if any.
    std::string leader_wait_pod;
    /// This is set if the job seems not to have started, but the pods that would prove it are gone.
    /// The job ends with this failure unless ztune recently saw it queued.
    std::optional<Failure> failure_if_started;
};

/// `container` is the spec's setting, and may be empty. `backend_state` comes from the previous
/// snapshot. `now` is by the server's clock.
KubeJobSnapshot take_snapshot(const JobKind& kind, const Json& job,
                              const std::vector<const Json*>& pods, const std::string& container,
                              const std::string& backend_state, Time now);

} // namespace ztune::kube
