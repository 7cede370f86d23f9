#pragma once

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/status.hpp"

namespace ztune::kube {

/// Tells, from the answers to the requests for one pod's log, when to stop asking.
class LogRetryPolicy {
public:
    enum class Outcome : std::uint8_t {
        read,
        fault, ///< the reply's; it is worth another request
        gone,
        unreachable, ///< its node does not answer
    };

    Outcome classify(const KubeResponse& reply, const ContainerState& container,
                     Clock::time_point now);

private:
    int failures_ = 0;
    Clock::time_point failing_since_;
};

} // namespace ztune::kube
