#include "platform/kubernetes/log_retry_policy.hpp"

namespace ztune::kube {
namespace {

/// A pod that runs on holds its GPUs meanwhile. One that has finished may hold a result.
constexpr int max_tries_while_running = 5;
constexpr Duration finished_log_timeout = std::chrono::minutes(5);

} // namespace

LogRetryPolicy::Outcome LogRetryPolicy::classify(const KubeResponse& reply,
                                                 const ContainerState& container,
                                                 Clock::time_point now) {
    // A container that never started gives 400 too, and has nothing to say.
    if (reply.status == 404 || (reply.status == 400 && container.has_run)) {
        return Outcome::gone;
    }
    if (!reply.fault || reply.status == 400) {
        failures_ = 0;
        return Outcome::read;
    }
    // For a node that it cannot reach, the API server answers 500 or nothing.
    if (container.maybe_unreachable && reply.fault->is_transient() &&
        (reply.status == 500 || reply.status == 0)) {
        return Outcome::unreachable;
    }
    if (reply.status != 500) {
        return Outcome::fault;
    }
    failing_since_ = failures_++ == 0 ? now : failing_since_;
    const bool enough = container.unfinished ? failures_ >= max_tries_while_running
                                             : now - failing_since_ >= finished_log_timeout;
    return enough ? Outcome::unreachable : Outcome::fault;
}

} // namespace ztune::kube
