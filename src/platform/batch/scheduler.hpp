#pragma once

#include "platform/batch/directives.hpp"
#include "platform/batch/login_shell.hpp"

namespace ztune::batch {

/// A job as the scheduler lists it.
struct QueueEntry {
    enum class Phase : std::uint8_t { queued, running, completing, finished };

    /// The id includes the cluster or server, as in `5;cluster` or `5.server`.
    std::string id;
    /// The name that ztune gave the job, even if the job was renamed.
    std::string name;
    Phase phase = Phase::queued;
    /// Set if the scheduler ended the job or will never start it.
    std::optional<Failure> failure;
    /// `failure` does not say why the job was killed.
    bool cause_unknown = false;
    /// The job moved to another cluster or server, so only its folder has further information.
    bool moved = false;
    /// When the job ended, if the scheduler reports that.
    std::optional<Time> finished;
    /// Set if the job exited by itself.
    std::optional<int> exit_code;
    std::string queue_reason;
    ResourceRequest resources;
    int gpus = 0;
};

/// The file in each job's folder to which the scheduler writes its messages.
constexpr std::string_view output_file_name = "scheduler";

/// What ztune adds to a job's own options.
struct SubmitOptions {
    std::string name;
    /// The path of the file for the scheduler's messages.
    std::string output_file;
    std::optional<Duration> time_limit;
};

/// The commands and output formats of one scheduler. Code that tests `SchedulerKind` handles the
/// other differences.
class Scheduler : NonCopyable {
public:
    virtual ~Scheduler() = default;

    /// Returns `sbatch` or `qsub`.
    [[nodiscard]] virtual std::string submit_program() const = 0;

    /// Throws `Error` for a job that cannot run as one trial, such as a job array.
    virtual void check_options(const JobOptions& options) const = 0;
    [[nodiscard]] virtual std::optional<Duration> time_limit(const JobOptions& options) const = 0;
    /// Returns an option that makes the job's behaviour depend on its time limit, or empty. ztune
    /// must not shorten the limit of such a job.
    [[nodiscard]] virtual std::string time_dependent_option(const JobOptions& options) const = 0;
    /// Returns the lines, if any are needed, that pass these variables on to the job's steps.
    [[nodiscard]] virtual std::string export_to_steps_script(const JobOptions& /*options*/,
                                                             const Strings& /*names*/) const {
        return "";
    }
    /// Returns the supervisor's lines that set `zt_id`, `zt_node` and `zt_gpus`, and define
    /// `zt_preempted`. `names` are the variables that must reach the job's steps.
    [[nodiscard]] virtual std::string supervisor_setup_script(const JobOptions& options,
                                                              const Strings& names) const = 0;
    /// Returns how long before its time limit the job may receive a warning signal.
    [[nodiscard]] virtual Duration signal_lead_time(const JobOptions& /*options*/) const {
        return {};
    }

    /// Returns the `setup` to pass to `LoginShell::run_async` with any of the scripts below.
    [[nodiscard]] virtual std::string setup_script() const { return ""; }
    /// Returns a shell word for the clusters or server to which the job would now be sent. The
    /// scripts that submit, find and cancel a job expect its destination in `zt_where`.
    [[nodiscard]] virtual std::string destination(const JobOptions& options) const = 0;
    /// Returns the body of a shell function that submits the script `$1` and prints the job's id.
    [[nodiscard]] virtual std::string submit_script(const Strings& options,
                                                    const SubmitOptions& extra) const = 0;
    /// Returns a script that tests the job on its stdin, or nothing if the scheduler has no dry
    /// run.
    [[nodiscard]] virtual std::string dry_run_script(const Strings& /*options*/,
                                                     const SubmitOptions& /*extra*/) const {
        return "";
    }
    /// Returns a script that prints the ids of the user's jobs with that name.
    [[nodiscard]] virtual std::string find_script(const std::string& name) const = 0;
    /// Returns a script that cancels the user's jobs with the `live` ids, or else cancels the jobs
    /// with that name and prints their ids. `known` holds every id that the job has had.
    [[nodiscard]] virtual std::string cancel_script(const std::string& name, const Strings& live,
                                                    const Strings& known) const = 0;
    /// Returns a script that lists at least the jobs with these ids, whose names all contain
    /// `study_id`. Pass false for `history` once `is_history_disabled` has returned true.
    [[nodiscard]] virtual std::string list_script(const JobOptions& options,
                                                  const std::string& study_id, const Strings& ids,
                                                  bool history) const = 0;
    [[nodiscard]] virtual bool is_history_disabled(std::string_view /*output*/) const {
        return false;
    }

    /// Returns the lines of `output` that are job ids.
    [[nodiscard]] virtual Strings parse_ids(std::string_view output) const = 0;
    /// Returns nothing if the command failed, so that a failure is not mistaken for an empty queue.
    [[nodiscard]] virtual std::optional<std::vector<QueueEntry>>
    parse_queue(const ShellResult& reply) const = 0;
    /// Returns why the scheduler ended a job, judging by the job's output file.
    [[nodiscard]] virtual std::optional<Failure>
    parse_output_failure(std::string_view output) const = 0;
    /// Returns whether the output file is created only when the job ends.
    [[nodiscard]] virtual bool writes_output_at_end() const = 0;
    /// Returns whether a job counts as failed once any of its processes runs out of memory.
    [[nodiscard]] virtual bool fails_job_on_oom() const = 0;
    /// Returns the kind of fault that a failed command's output describes.
    [[nodiscard]] virtual Fault::Kind classify_error(std::string_view output) const = 0;

    /// Returns the fault for a failed command.
    [[nodiscard]] Fault to_fault(const ShellResult& reply) const;
};

const Scheduler& slurm_scheduler();
const Scheduler& pbs_scheduler();
const Scheduler& scheduler_of(SchedulerKind kind);

/// Returns an id without its cluster or server, which some commands omit or shorten.
std::string_view job_number(std::string_view id);

// Helpers for parsing what schedulers and job folders hold.

/// Returns ztune's name for a job. A site or script may rename a job, but its output file stays in
/// the folder that has the original name.
std::string original_job_name(const std::string& name, const fs::path& output_file);
/// Splits `text` at a separator, and keeps empty fields.
Strings split_fields(std::string_view text, char separator);
/// Parses `[[hours:]minutes:]seconds`, where the last field is in units of `unit` seconds.
std::optional<Duration> parse_clock_time(std::string_view text, std::int64_t unit = 1);
/// Converts a size such as `8gb` or `500M` to KiB, or returns 0 if it is invalid. A number without
/// a suffix is in units of `unit` bytes.
std::int64_t parse_size_kib(std::string_view text, double unit);
/// Returns 0 unless `text` is a non-negative integer.
int parse_count(std::string_view text);

} // namespace ztune::batch
