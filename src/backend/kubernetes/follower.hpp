#pragma once

#include "backend/kubernetes/status.hpp"

namespace ztune::kube {

/// Makes a job's status from its sightings over time. What one moment shows may yet change: a pull
/// may succeed, a rank or a sidecar finish, a controller catch up.
class Follower {
public:
    /// Nothing while an end is not yet certain.
    std::optional<JobStatus> see(Sighting sighting, Clock::time_point now);

    /// The queries that are due. Their answers go to `hear`, which takes a fault as an empty list.
    std::vector<Query> questions(Clock::time_point now);
    void hear(const Query& query, const Json& list);

private:
    /// What the answers say together. It is empty until each query has been answered.
    [[nodiscard]] Wait heard() const;
    std::optional<JobStatus> see_end(Sighting sighting, Clock::time_point now);

    std::optional<Clock::time_point> ended_since_;
    std::optional<Clock::time_point> blocked_since_;
    std::optional<Clock::time_point> silent_since_;
    /// When the job was last known to be queued.
    std::optional<Clock::time_point> queued_at_;
    /// What is asked about the job's wait, the last answer to each, and when to ask again.
    std::vector<Query> queries_;
    std::vector<std::optional<Wait>> answers_;
    std::size_t answer_count_ = 0;
    Clock::time_point ask_at_;
    Duration ask_interval_{};
};

} // namespace ztune::kube
