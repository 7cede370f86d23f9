#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

#include <span>

namespace ztune::kube {

/// How the cluster took this pod away, if it did: by eviction, preemption or the loss of its node.
std::optional<Failure> disruption_of(const Pod& pod);

/// What went wrong first in these pods, as against what followed from that. A pod that was merely
/// deleted is left out.
std::optional<Failure> root_cause(std::span<const Pod> pods);

/// An init container or a sidecar that has failed, and without which its pod cannot succeed.
struct FailedHelper {
    std::string container;
    Failure failure;
    /// Whether it has been started again, so that the log of its crash is the previous one.
    bool restarted = false;
    /// Whether it is a sidecar, whose pod goes on without it.
    bool is_sidecar = false;
};

std::optional<FailedHelper> find_failed_helper(const Pod& pod);

} // namespace ztune::kube
