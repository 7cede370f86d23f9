#pragma once

#include "platform/batch/status.hpp"
#include "util/backoff.hpp"

#include <set>

namespace ztune::batch {

/// Keeps the `JobObservation` of each of a study's jobs up to date. It reads the job folders often,
/// which puts no load on the scheduler. It queries the scheduler for all jobs at once, and less
/// often while nothing changes.
class JobPoller {
public:
    struct PolledJob {
        /// Every id that the job has had.
        std::set<std::string> ids;
        JobObservation observation;
        /// The entries with the job's name in the scheduler's latest answer.
        std::vector<QueueEntry> entries;
        std::optional<Clock::time_point> finished_since;
        Clock::time_point added_at = Clock::now();
        bool was_listed = false;
    };
    /// Called with the jobs whose observations were updated, or with the fault of a failed poll.
    using Listener = std::function<void(const Strings& jobs, const std::optional<Fault>& fault)>;

    /// `shell` and `scheduler` must outlive this.
    JobPoller(LoginShell& shell, const Scheduler& scheduler, JobFolders folders, JobOptions options,
              std::string study_id, Listener listener);

    /// Starts polling a job, or adds ids to a job that is already polled.
    PolledJob& add(const std::string& name, const Strings& ids);
    /// Marks the scheduler's last answer about the job as out of date, after an action on the job.
    void invalidate(const std::string& name);
    void remove(const std::string& name) { jobs_.erase(name); }
    [[nodiscard]] const PolledJob* find(const std::string& name) const;

    /// Starts a poll if one is due. Returns how long the caller may wait before calling again.
    Duration poll_if_due();

private:
    void query_scheduler(const Strings& names, const Strings& ids);
    void read_folders(const Strings& names);
    void update_job(PolledJob& job, JobRecords records);
    void report_fault(const Fault& fault);

    LoginShell* shell_;
    const Scheduler* scheduler_;
    JobFolders folders_;
    JobOptions base_options_;
    std::string study_id_;
    Listener listener_;
    std::map<std::string, PolledJob> jobs_;
    bool polling_ = false;
    /// The scheduler's last answer was a fault.
    bool failing_ = false;
    bool use_history_ = true;
    /// A root folder that disappears is an outage. One that never existed simply holds no jobs.
    bool saw_root_ = false;
    Backoff backoff_;
    Clock::time_point next_poll_at_;
    Clock::time_point queried_at_;
    Clock::time_point changed_at_;
};

} // namespace ztune::batch
