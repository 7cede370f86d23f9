#pragma once

#include "backend/kubernetes/status.hpp"

namespace ztune::kube {

/// Makes a job's status from its sightings over time. What one moment shows may yet change: a pull
/// may succeed, a rank or a sidecar finish, a controller catch up.
class Follower {
public:
    /// Nothing while an end is not yet certain.
    std::optional<JobStatus> see(Sighting sighting, Clock::time_point now);

    /// The uid of an object whose events should be fetched and given to `hear`, if that is due.
    std::optional<std::string> question(Clock::time_point now);
    void hear(const std::string& uid, const Json& events);

private:
    std::optional<Clock::time_point> ended_since_;
    std::optional<Clock::time_point> blocked_since_;
    std::optional<Clock::time_point> silent_since_;
    /// The object that is waited for, what its events last said, and when to ask again.
    std::string subject_;
    Wait heard_;
    Clock::time_point ask_at_;
    Duration ask_interval_{};
};

} // namespace ztune::kube
