#include "backend/kubernetes/log_attempts.hpp"

namespace ztune::kube {
namespace {

/// A pod that runs on holds its GPUs meanwhile. One that has finished may hold a result.
constexpr int tries_while_unfinished = 5;
constexpr Duration patience_when_finished = std::chrono::minutes(5);

} // namespace

LogAttempts::Outcome LogAttempts::judge(const Reply& reply, const Container& container,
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
    if (container.doubtful && reply.fault->passes() && (reply.status == 500 || reply.status == 0)) {
        return Outcome::cut_off;
    }
    if (reply.status != 500) {
        return Outcome::fault;
    }
    failing_since_ = failures_++ == 0 ? now : failing_since_;
    const bool enough = container.unfinished ? failures_ >= tries_while_unfinished
                                             : now - failing_since_ >= patience_when_finished;
    return enough ? Outcome::cut_off : Outcome::fault;
}

} // namespace ztune::kube
