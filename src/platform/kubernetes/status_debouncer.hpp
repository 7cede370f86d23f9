#pragma once

#include "platform/kubernetes/status.hpp"

namespace ztune::kube {

/// Makes a job's status from its sightings over time. What one moment shows may yet change: a pull
/// may succeed, a rank or a sidecar finish, a controller catch up.
class StatusDebouncer {
public:
    /// Nothing while an end is not yet certain.
    std::optional<JobStatus> update(KubeJobSnapshot sighting, Clock::time_point now);

    /// The queries that are due. Their answers go to `hear`, which takes a fault as an empty list.
    std::vector<PendingQuery> due_queries(Clock::time_point now);
    void handle_response(const PendingQuery& query, const Json& list);

private:
    /// What the answers say together. It is empty until each query has been answered.
    [[nodiscard]] PendingReason combined_reason() const;
    std::optional<JobStatus> update_ended(KubeJobSnapshot sighting, Clock::time_point now);

    std::optional<Clock::time_point> ended_since_;
    std::optional<Clock::time_point> blocked_since_;
    std::optional<Clock::time_point> unreachable_since_;
    /// When the job was last known to be queued.
    std::optional<Clock::time_point> queued_at_;
    /// What is asked about the job's wait, the last answer to each, and when to ask again.
    std::vector<PendingQuery> queries_;
    std::vector<std::optional<PendingReason>> answers_;
    std::size_t answer_count_ = 0;
    Clock::time_point next_query_at_;
    Duration query_interval_{};
};

} // namespace ztune::kube
