#pragma once

#include "platform/cloud/service.hpp"

#include <set>

namespace ztune::cloud {

/// Ensures that each job name has at most one job, even if the service allows duplicate names.
class SubmitDeduplicator {
public:
    /// `service` must outlive this object.
    explicit SubmitDeduplicator(Service& service) : service_(&service) {}

    /// Calls `Service::create` for a name that is known to have no job.
    Task<std::string> create(const JobRef& job, const Json& request);
    /// Returns the id of the job with this name. Returns an empty string only after any earlier
    /// create request has had time to show up in the service's list.
    Task<std::string> find(const JobRef& job);

    /// Records that the name has no job, and that no create request for it is in flight.
    void mark_unsubmitted(const std::string& name);
    /// Marks every other job with this name as a duplicate. If `job` has no id, all of them are.
    void keep_only(const JobRef& job) { kept_jobs_[job.name] = job; }
    /// Warns once about each duplicate, and cancels those that have not ended. Returns the id of a
    /// duplicate that was still active, or an empty string.
    Task<std::string> cancel_duplicates();

private:
    /// Polls a new job until it has started or ended, for at most the grace period.
    Task<JobSnapshot> await_start(const std::string& id);

    Service* service_;
    /// An earlier ztune process may have sent a create request at any time before this.
    Clock::time_point start_time_ = Clock::now();
    /// For each name, the time by which its job is sure to be listed if it exists.
    std::map<std::string, Clock::time_point> visible_by_;
    /// The names for which no process has ever sent a create request.
    std::set<std::string> never_submitted_;
    std::map<std::string, JobRef> kept_jobs_;
    std::set<std::string> reported_;
};

} // namespace ztune::cloud
