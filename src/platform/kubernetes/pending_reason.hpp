#pragma once

#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

/// A query for the objects that may explain why a job is pending.
struct PendingQuery {
    /// A field selector for events, or a label selector for Kueue's Workloads.
    std::string selector;
    /// Older events belong to an earlier job that had the same name.
    Time since = {}; // NOLINT(readability-redundant-member-init)
    bool is_for_workloads = false;
    /// The job is suspended, so its queue may have given up on it.
    bool is_suspended = false;

    bool operator==(const PendingQuery&) const = default;
};

/// Why a job has not started.
struct PendingReason {
    enum class Severity : std::uint8_t {
        normal,  ///< the job may start when capacity is free
        blocked, ///< the job lacks an image, Secret or the like, which rarely appears later
        fatal,   ///< no change to the cluster would help
    };

    /// The message is empty if the reason is unknown.
    std::string message;
    Severity severity = Severity::normal;
    /// Queries that may give details: the events of a pod or its controller, or the job's Workload.
    std::vector<PendingQuery> queries = {}; // NOLINT(readability-redundant-member-init)
    /// An image is being pulled. During a pull, the pod still shows the previous pull's error.
    bool pulling = false;
    /// The queue has stopped the job because it reached its maximum execution time.
    bool exceeded_max_time = false;
};

using Severity = PendingReason::Severity;

/// Returns why the job has not started, as far as the job and its pods show it.
PendingReason find_pending_reason(const JobKind& kind, const Json& job, const PodLayout& layout,
                                  const std::vector<Pod>& pods);

/// Returns the queries that explain why a queue holds a job or has stopped it.
std::vector<PendingQuery> kueue_queries(const Json& job, bool is_suspended);

/// Returns the reason that the response to a query gives. `list` holds events or Kueue Workloads.
PendingReason parse_pending_reason(const PendingQuery& query, const Json& list);

} // namespace ztune::kube
