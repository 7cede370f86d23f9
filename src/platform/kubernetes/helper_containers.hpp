#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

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
