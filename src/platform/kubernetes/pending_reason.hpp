#pragma once

#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

/// A request for the objects that may explain a wait.
struct PendingQuery {
    /// A field selector for events, or a label selector for Kueue's Workloads.
    std::string selector;
    /// Older events are those of an earlier job that had the same name.
    Time since = {}; // NOLINT(readability-redundant-member-init)
    bool is_for_workloads = false;
    /// Whether the job is suspended, so that its queue may have given up on it.
    bool is_suspended = false;

    bool operator==(const PendingQuery&) const = default;
};

/// Why a job has not started.
struct PendingReason {
    enum class Severity : std::uint8_t {
        normal,  ///< it may start whenever there is room
        blocked, ///< it lacks something that seldom comes, such as an image or a Secret
        fatal,   ///< no change to the cluster would help
    };

    /// Empty where nothing tells.
    std::string message;
    Severity severity = Severity::normal;
    /// What may tell more: the events of a pod or of what makes it, or the job's Workload.
    std::vector<PendingQuery> queries = {}; // NOLINT(readability-redundant-member-init)
    /// An image is being pulled. Meanwhile a pod still shows how its last pull failed.
    bool pulling = false;
    /// The queue has stopped the job because it reached its maximum execution time.
    bool exceeded_max_time = false;
};

using Severity = PendingReason::Severity;

/// Returns why the job has not started, as far as the job and its pods show it.
PendingReason find_pending_reason(const JobKind& kind, const Json& job, const PodLayout& layout,
                                  const std::vector<Pod>& pods);

/// The queries that tell why a queue holds a job back, or has stopped it.
std::vector<PendingQuery> kueue_queries(const Json& job, bool is_suspended);

/// What the answer to a query says of a job's wait. `list` holds events or Kueue's Workloads.
PendingReason parse_pending_reason(const PendingQuery& query, const Json& list);

} // namespace ztune::kube
