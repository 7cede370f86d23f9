#pragma once

#include "platform/batch/scheduler.hpp"

namespace ztune::batch {

/// A job's supervisor writes a heartbeat every five seconds.
constexpr Duration heartbeat_timeout = std::chrono::seconds(11);

/// What a job's folder says of it. Times are the cluster's. If the node's clock was set while the
/// job ran, the start of a job that has ended is moved to fit its real run time.
struct JobRecords {
    struct Start {
        std::string id;
        std::string node;
        Time time;
        int gpus = 0;
    };
    struct End {
        enum Flag : std::uint8_t {
            terminated = 1,
            signalled = 2,
            log_changed = 4,
            preempted = 8,
            timed_out = 16
        };

        int exit_code = 0;
        unsigned flags = 0;
        Time time;
        std::uint64_t log_size = 0;

        [[nodiscard]] bool has_flag(Flag flag) const { return (flags & flag) != 0; }
        /// Its exit code says nothing of its trial.
        [[nodiscard]] bool was_disrupted() const {
            return has_flag(terminated) || has_flag(log_changed) || has_flag(preempted) ||
                   has_flag(timed_out);
        }
    };

    /// Just before they were read.
    Time now;
    bool exists = false;
    /// ztune has made the claim, so no job has run or ever will.
    bool start_blocked = false;
    /// The job that made the claim has been started a second time.
    bool requeued = false;
    /// It was submitted more than once.
    bool resubmitted = false;
    std::optional<Start> start;
    std::optional<End> end;
    std::uint64_t log_size = 0;
    /// The end of what the scheduler printed, once the job is over and that file is there.
    std::optional<std::string> scheduler_output;
    /// How long a job without an end record is sure to have run, by its node's uptime. It is absent
    /// where the node does not tell its uptime.
    std::optional<Duration> elapsed;
    /// When a job without an end record last showed that it was running.
    std::optional<Time> heartbeat;

    /// Its supervisor has only just written, whatever the scheduler says.
    [[nodiscard]] bool has_recent_heartbeat() const;
};

/// Each job has a folder on the file system that the login host and the nodes share. Schedulers
/// forget jobs, and a submit can work without saying so; the folder is what makes a job run once
/// and keeps its result. These give the shell text that acts on the folders.
class JobFolders {
public:
    /// What a script prints, and fails with, where it cannot write in a folder.
    static constexpr std::string_view cannot_write_message = "cannot write the job files";
    /// The same where an earlier process is still submitting the job.
    static constexpr std::string_view busy_message =
        "an earlier submit of the job is still under way";
    /// The line that `look` prints where `home` is missing.
    static constexpr std::string_view no_root_message = "homeless";

    /// Jobs are submitted in `workdir`, and their folders are below `home`. Both are absolute.
    JobFolders(SchedulerKind kind, std::string workdir, std::string root)
        : kind_(kind), workdir_(std::move(workdir)), root_(std::move(root)) {}

    [[nodiscard]] const std::string& root() const { return root_; }

    [[nodiscard]] std::string path(const std::string& job) const;
    [[nodiscard]] SubmitOptions submit_options(const std::string& job,
                                               const Submission& submission) const;
    /// The script as it is submitted.
    [[nodiscard]] std::string job_script(const std::string& job,
                                         const Submission& submission) const;

    /// Prints the job's id. The folder's file `origin` gets `JobRef::origin`.
    [[nodiscard]] std::string submit_script(const JobRef& ref, const Submission& submission) const;
    /// Removes the folder of a job that was refused, unless an earlier submit may have worked.
    [[nodiscard]] std::string undo_submit_script(const std::string& job) const;
    /// Prints the ids that the folder and the scheduler have for the job, the surest last. `base`
    /// tells where it was sent if its folder does not.
    [[nodiscard]] std::string find_script(const std::string& job, const JobOptions& base) const;
    /// Makes sure that a job which has not begun never will, and goes on with `Scheduler::cancel`.
    [[nodiscard]] std::string cancel_script(const std::string& job, const JobOptions& base,
                                            const Strings& live, const Strings& known) const;
    /// Tells the job's supervisor the spec's `timeout` anew.
    [[nodiscard]] std::string set_timeout_script(const std::string& job,
                                                 std::optional<Duration> timeout) const;
    [[nodiscard]] std::string remove_script(const std::string& job) const;
    /// Prints at most `length` bytes.
    [[nodiscard]] std::string read_log_script(const std::string& job, std::uint64_t offset,
                                              std::size_t length) const;
    /// For `read_records`. Those that are `over`, as the scheduler has it, are sealed first.
    [[nodiscard]] std::string poll_script(const Strings& jobs, const Strings& finished) const;

private:
    /// Sets `zt_dir` and `zt_where`, or fails as `busy`.
    [[nodiscard]] std::string open_script(const std::string& job, const JobOptions& base) const;

    SchedulerKind kind_;
    std::string workdir_;
    std::string root_;
};

/// By job.
std::map<std::string, JobRecords> parse_records(std::string_view output);

} // namespace ztune::batch
