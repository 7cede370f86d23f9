#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/pending_reason.hpp"

namespace ztune::kube {

struct ContainerState {
    std::string name;
    bool has_run = false;
    bool unfinished = false;
    /// Its node may never answer for it again.
    bool maybe_unreachable = false;
    /// It crashed and is restarted, so the log that tells why is the `previous` one.
    bool use_previous_log = false;
    std::string pod = {}; // NOLINT(readability-redundant-member-init)
};

/// What a job and its pods show at one moment.
struct KubeJobSnapshot {
    JobStatus status;
    /// By stream: each pod's main container, and any init container or sidecar that failed it.
    std::map<std::string, ContainerState> containers;
    PendingReason pending;
    /// How it ends if a node that is silent stays so.
    std::optional<Failure> node_failure;
    /// The job is over although it does not say so, as its controller may be about to.
    bool end_is_inferred = false;
    /// A pod still runs that may yet print the result, or show why the job failed.
    bool has_running_pod = false;
    /// If the job's start was too slow for its deadline, the time that later jobs get for theirs.
    Duration start_allowance{};
    /// The pod that stopped waiting for a leading pod which was only slow, if there is one.
    std::string leader_wait_pod;
    /// Set where the job seems not to have started, but the pods that would prove it are gone. It
    /// is how the job ends unless it was seen in the queue.
    std::optional<Failure> failure_if_started;
};

/// `container` is the spec's, or empty. `witness` is that of an earlier sighting. `now` is by the
/// server's clock.
KubeJobSnapshot take_snapshot(const JobKind& kind, const Json& job,
                              const std::vector<const Json*>& pods, const std::string& container,
                              const std::string& witness, Time now);

} // namespace ztune::kube
