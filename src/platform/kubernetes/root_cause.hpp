#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

#include <span>

namespace ztune::kube {

/// Returns a failure if the pod was evicted, was preempted or lost its node.
std::optional<Failure> disruption_of(const Pod& pod);

/// Returns the first failure in these pods, rather than the failures that it caused. A pod that was
/// only deleted is ignored.
std::optional<Failure> root_cause(std::span<const Pod> pods);

/// An init container or a sidecar that has failed, and without which its pod cannot succeed.
struct FailedHelper {
    std::string container;
    Failure failure;
    /// The container has restarted, so its crash is in the previous log.
    bool restarted = false;
    /// The container is a sidecar, so its pod keeps running without it.
    bool is_sidecar = false;
};

std::optional<FailedHelper> find_failed_helper(const Pod& pod);

} // namespace ztune::kube
