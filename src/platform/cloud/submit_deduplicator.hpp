#pragma once

#include "platform/cloud/service.hpp"

#include <set>

namespace ztune::cloud {

/// Sees to it that a name has one job, where the service does not.
class SubmitDeduplicator {
public:
    /// `service` must outlive this.
    explicit SubmitDeduplicator(Service& service) : service_(&service) {}

    /// `Service::create`, for a name that is known to have no job.
    Task<std::string> create(const JobRef& job, const Json& request);
    /// The id of the name's job, or empty once a create that may have been sent would be listed.
    Task<std::string> find(const JobRef& job);

    /// The name has no job, and no request for one is under way.
    void mark_unsubmitted(const std::string& name);
    /// Any other job of this name is a surplus; with no id, all are.
    void keep_only(const JobRef& job) { kept_jobs_[job.name] = job; }
    /// Reports each surplus job once, and cancels those that have not ended.
    /// Returns the id of one that was still active, or empty.
    Task<std::string> cancel_duplicates();

private:
    /// Looks at a new job until it has begun or ended, for at most a grace.
    Task<JobSnapshot> await_start(const std::string& id);

    Service* service_;
    /// An earlier process may have sent any create until this one began.
    Clock::time_point start_time_ = Clock::now();
    /// When a list is sure to show the job, if it exists.
    std::map<std::string, Clock::time_point> visible_by_;
    /// For these no process has ever sent a create.
    std::set<std::string> never_submitted_;
    std::map<std::string, JobRef> kept_jobs_;
    std::set<std::string> reported_;
};

} // namespace ztune::cloud
