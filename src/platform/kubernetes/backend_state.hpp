#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

/// The parsed form of the text that is stored with a run. Some evictions and preemptions leave no
/// trace except new pods, so ztune records which pods it saw running.
struct BackendState {
    /// The job's start time. Its pods show it too, but they can be deleted at a deadline.
    std::optional<Time> start;
    /// The result of `encode_running_pods`. The functions below take this string.
    std::string running_pods;

    static BackendState parse(const std::string& text);
    [[nodiscard]] std::string to_string() const;
};

/// Returns `name=uid` for each running pod, followed by the time at which a queue last resumed the
/// job. The result is empty if no pod is running.
std::string encode_running_pods(const Json& job, const std::vector<Pod>& pods);
bool was_seen_running(const Pod& pod, const std::string& running_pods);

/// Returns a failure if a pod was deleted while it ran. If the job's work is `done`, only ranks
/// count, and a missing pod is ignored because it may have finished first.
std::optional<Failure> pod_deletion_failure(const std::vector<Pod>& pods,
                                            const std::string& running_pods, bool done);

bool is_suspended(const JobKind& kind, const Json& job);
/// Returns whether the job has been suspended or resumed since `running_pods` was recorded. If
/// `running_pods` is empty, returns whether that has ever happened.
bool was_suspended(const Json& job, const std::string& running_pods);

} // namespace ztune::kube
