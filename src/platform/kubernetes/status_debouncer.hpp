#pragma once

#include "platform/kubernetes/status.hpp"

namespace ztune::kube {

/// Derives a job's status from successive snapshots. One snapshot is not conclusive: a pull may
/// still succeed, a rank or sidecar may finish, or a controller may catch up.
class StatusDebouncer {
public:
    /// Returns nothing while the job's end is not yet certain.
    std::optional<JobStatus> update(KubeJobSnapshot snapshot, Clock::time_point now);

    /// Returns the queries that are due. Pass each response to `handle_response`, which treats an
    /// error as an empty list.
    std::vector<PendingQuery> due_queries(Clock::time_point now);
    void handle_response(const PendingQuery& query, const Json& list);

private:
    /// Returns the most important reason among the answers. It is empty until every query has been
    /// answered.
    [[nodiscard]] PendingReason combined_reason() const;
    std::optional<JobStatus> update_ended(KubeJobSnapshot snapshot, Clock::time_point now);

    std::optional<Clock::time_point> ended_since_;
    std::optional<Clock::time_point> blocked_since_;
    std::optional<Clock::time_point> unreachable_since_;
    /// When the job was last known to be queued.
    std::optional<Clock::time_point> queued_at_;
    /// These are the queries about the pending job, the last answer to each, and the polling
    /// schedule.
    std::vector<PendingQuery> queries_;
    std::vector<std::optional<PendingReason>> answers_;
    std::size_t answer_count_ = 0;
    Clock::time_point next_query_at_;
    Duration query_interval_{};
};

} // namespace ztune::kube
