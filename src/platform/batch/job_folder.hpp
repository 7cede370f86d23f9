#pragma once

#include "platform/batch/scheduler.hpp"

namespace ztune::batch {

/// A job's supervisor writes a heartbeat every five seconds.
constexpr Duration heartbeat_timeout = std::chrono::seconds(11);

/// The records in a job's folder. Times are by the cluster's clock. If the node's clock was changed
/// while the job ran, a finished job's start time is adjusted to match its real run time.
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
        /// Returns whether something interfered with the job, which makes its exit code
        /// meaningless.
        [[nodiscard]] bool was_disrupted() const {
            return has_flag(terminated) || has_flag(log_changed) || has_flag(preempted) ||
                   has_flag(timed_out);
        }
    };

    /// The time just before the records were read.
    Time now;
    bool exists = false;
    /// ztune has claimed the folder itself, so the job has not run and never will.
    bool start_blocked = false;
    /// The scheduler started the job that claimed the folder a second time.
    bool requeued = false;
    /// The job was submitted more than once.
    bool resubmitted = false;
    std::optional<Start> start;
    std::optional<End> end;
    std::uint64_t log_size = 0;
    /// The end of the scheduler's output file. It is set once the job is over and the file exists.
    std::optional<std::string> scheduler_output;
    /// For a job without an end record, a lower bound on its run time, by the node's uptime. It is
    /// unset if the node does not report its uptime.
    std::optional<Duration> elapsed;
    /// When a job without an end record last showed that it was running.
    std::optional<Time> heartbeat;

    /// Returns whether the supervisor wrote a heartbeat just now, whatever the scheduler reports.
    [[nodiscard]] bool has_recent_heartbeat() const;
};

/// Builds the shell scripts that act on job folders. Each job has a folder on the file system that
/// the login host and the nodes share. Schedulers forget old jobs, and a submit can succeed without
/// a reply. The folder ensures that a job runs only once, and keeps its result.
class JobFolders {
public:
    /// A script prints this and fails if it cannot write in the job's folder.
    static constexpr std::string_view cannot_write_message = "cannot write the job files";
    /// A script prints this and fails if an earlier process is still submitting the job.
    static constexpr std::string_view busy_message =
        "an earlier submit of the job is still under way";
    /// `poll_script` prints this line if the root folder is missing.
    static constexpr std::string_view no_root_message = "homeless";

    /// Jobs are submitted in `workdir`, and their folders are below `root`. Both are absolute.
    JobFolders(SchedulerKind kind, std::string workdir, std::string root)
        : kind_(kind), workdir_(std::move(workdir)), root_(std::move(root)) {}

    [[nodiscard]] const std::string& root() const { return root_; }

    [[nodiscard]] std::string path(const std::string& job) const;
    [[nodiscard]] SubmitOptions submit_options(const std::string& job,
                                               const Submission& submission) const;
    /// Returns the batch script that is submitted to the scheduler.
    [[nodiscard]] std::string job_script(const std::string& job,
                                         const Submission& submission) const;

    /// Writes the job's folder, including `JobRef::origin`, submits the job and prints its id.
    [[nodiscard]] std::string submit_script(const JobRef& ref, const Submission& submission) const;
    /// Removes the folder of a job that was refused, unless an earlier submit may have worked.
    [[nodiscard]] std::string undo_submit_script(const std::string& job) const;
    /// Prints the job's ids from its folder and from the scheduler, the most reliable last. If the
    /// folder does not record where the job was sent, the `base` options decide.
    [[nodiscard]] std::string find_script(const std::string& job, const JobOptions& base) const;
    /// Prevents the job from starting, and then runs `Scheduler::cancel_script`.
    [[nodiscard]] std::string cancel_script(const std::string& job, const JobOptions& base,
                                            const Strings& live, const Strings& known) const;
    /// Updates the timeout that the job's supervisor enforces.
    [[nodiscard]] std::string set_timeout_script(const std::string& job,
                                                 std::optional<Duration> timeout) const;
    [[nodiscard]] std::string remove_script(const std::string& job) const;
    /// Prints at most `length` bytes.
    [[nodiscard]] std::string read_log_script(const std::string& job, std::uint64_t offset,
                                              std::size_t length) const;
    /// Prints the jobs' records for `parse_records`. It first blocks the start of the jobs that the
    /// scheduler reports as `finished`.
    [[nodiscard]] std::string poll_script(const Strings& jobs, const Strings& finished) const;

private:
    /// Sets `zt_dir` and `zt_where`, or fails with `busy_message`.
    [[nodiscard]] std::string open_script(const std::string& job, const JobOptions& base) const;

    SchedulerKind kind_;
    std::string workdir_;
    std::string root_;
};

/// Parses the output of `poll_script` into records by job name.
std::map<std::string, JobRecords> parse_records(std::string_view output);

/// Returns the line that is inserted after a script's directives to start the supervisor. The
/// supervisor then runs the script again, and the line does nothing the second time.
std::string exec_supervisor_line(const std::string& name, const std::string& folder);

/// Returns the supervisor, a shell script that wraps the job. It claims the job's folder, saves the
/// output, forwards signals, enforces the folder's `timeout` file, and records the start and end.
std::string supervisor_script(SchedulerKind kind, const std::string& name,
                              const std::string& folder, const Json& job);

} // namespace ztune::batch
