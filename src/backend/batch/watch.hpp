#pragma once

#include "backend/batch/judge.hpp"
#include "util/backoff.hpp"

#include <set>

namespace ztune::batch {

/// Keeps the evidence on all of a study's jobs up to date. Their folders are read often, which
/// costs the scheduler nothing; it is asked once for all, and ever more rarely while nothing
/// happens.
class Watch {
public:
    struct Job {
        /// All that it has been known by.
        std::set<std::string> ids;
        Evidence evidence;
        /// What the scheduler last listed under its name.
        std::vector<Listed> namesakes;
        std::optional<Clock::time_point> over_since;
        Clock::time_point added = Clock::now();
        bool was_listed = false;
    };
    /// Told of the jobs whose evidence is new, or of a failed look.
    using Listener = std::function<void(const Strings& jobs, const std::optional<Fault>& fault)>;

    /// `shell` and `scheduler` must outlive this.
    Watch(LoginShell& shell, const Scheduler& scheduler, JobFolders folders, Asked asked,
          std::string study_id, Listener listener);

    /// Its evidence comes soon.
    Job& add(const std::string& name, const Strings& ids);
    /// Something was done to the job, so what the scheduler has said of it is out of date.
    void ask_again(const std::string& name);
    void drop(const std::string& name) { jobs_.erase(name); }
    [[nodiscard]] const Job* find(const std::string& name) const;

    /// Starts a look if one is due. Returns how long the next can wait.
    Duration advance();

private:
    void ask_scheduler();
    void read_folders(const Strings& names);
    void take(Job& job, Records records);
    void fail(const Fault& fault);

    LoginShell* shell_;
    const Scheduler* scheduler_;
    JobFolders folders_;
    Asked asked_;
    std::string study_id_;
    Listener listener_;
    std::map<std::string, Job> jobs_;
    bool looking_ = false;
    /// The scheduler's last answer was a fault.
    bool failing_ = false;
    bool history_ = true;
    /// A home that goes missing later is an outage; one that was never there holds no job.
    bool saw_home_ = false;
    Backoff backoff_;
    Clock::time_point due_;
    Clock::time_point asked_at_;
    Clock::time_point news_at_;
};

} // namespace ztune::batch
