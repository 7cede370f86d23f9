#pragma once

#include "platform/batch/status.hpp"
#include "util/backoff.hpp"

#include <set>

namespace ztune::batch {

/// Keeps the evidence on all of a study's jobs up to date. Their folders are read often, which
/// costs the scheduler nothing; it is asked once for all, and ever more rarely while nothing
/// happens.
class JobPoller {
public:
    struct PolledJob {
        /// All that it has been known by.
        std::set<std::string> ids;
        JobObservation observation;
        /// What the scheduler last listed under its name.
        std::vector<QueueEntry> entries;
        std::optional<Clock::time_point> finished_since;
        Clock::time_point added_at = Clock::now();
        bool was_listed = false;
    };
    /// Told of the jobs whose evidence is new, or of a failed look.
    using Listener = std::function<void(const Strings& jobs, const std::optional<Fault>& fault)>;

    /// `shell` and `scheduler` must outlive this.
    JobPoller(LoginShell& shell, const Scheduler& scheduler, JobFolders folders, JobOptions options,
              std::string study_id, Listener listener);

    /// Its evidence comes soon.
    PolledJob& add(const std::string& name, const Strings& ids);
    /// Something was done to the job, so what the scheduler has said of it is out of date.
    void invalidate(const std::string& name);
    void remove(const std::string& name) { jobs_.erase(name); }
    [[nodiscard]] const PolledJob* find(const std::string& name) const;

    /// Starts a look if one is due. Returns how long the next can wait.
    Duration poll_if_due();

private:
    void query_scheduler();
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
    /// A home that goes missing later is an outage; one that was never there holds no job.
    bool saw_root_ = false;
    Backoff backoff_;
    Clock::time_point next_poll_at_;
    Clock::time_point queried_at_;
    Clock::time_point changed_at_;
};

} // namespace ztune::batch
