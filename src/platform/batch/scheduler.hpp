#pragma once

#include "platform/batch/directives.hpp"
#include "platform/batch/login_shell.hpp"

namespace ztune::batch {

/// What a scheduler says of a job.
struct QueueEntry {
    enum class Phase : std::uint8_t { queued, running, completing, finished };

    /// It tells where the job is, too: `5;cluster` or `5.server`.
    std::string id;
    /// ztune's, even if the job has been given another.
    std::string name;
    Phase phase = Phase::queued;
    /// Where the scheduler ended it, or will never start it.
    std::optional<Failure> failure;
    /// The failure does not say why it was killed.
    bool cause_unknown = false;
    /// Another cluster or server has taken it over, so only its own files tell more.
    bool moved = false;
    /// Where it is over, and the scheduler tells when that was.
    std::optional<Time> finished;
    /// Where it ended by itself.
    std::optional<int> exit_code;
    /// Why it is queued.
    std::string queue_reason;
    ResourceRequest resources;
    int gpus = 0;
};

/// In each job's folder.
constexpr std::string_view output_file_name = "scheduler";

/// What ztune adds to a job's own options.
struct SubmitOptions {
    std::string name;
    /// For what the scheduler itself prints.
    std::string output_file;
    std::optional<Duration> time_limit;
};

/// All that differs between Slurm and PBS. It runs nothing: commands are shell text.
class Scheduler : NonCopyable {
public:
    virtual ~Scheduler() = default;

    /// `sbatch` or `qsub`.
    [[nodiscard]] virtual std::string submit_program() const = 0;

    /// Throws `Error` for what cannot be one trial, such as an array.
    virtual void check_options(const JobOptions& options) const = 0;
    [[nodiscard]] virtual std::optional<Duration> time_limit(const JobOptions& options) const = 0;
    /// The option that makes the job act on its time limit, which then must stay; or empty.
    [[nodiscard]] virtual std::string time_dependent_option(const JobOptions& options) const = 0;
    /// Lines that let these variables reach the job's steps, where they would not.
    [[nodiscard]] virtual std::string export_to_steps_script(const JobOptions& /*options*/,
                                                             const Strings& /*names*/) const {
        return "";
    }
    /// For a job's supervisor: lines that set `zt_id`, `zt_node` and `zt_gpus`, and define
    /// `zt_preempted`. `names` are the variables that must reach the job's steps.
    [[nodiscard]] virtual std::string supervisor_setup_script(const JobOptions& options,
                                                              const Strings& names) const = 0;
    /// How long before its time limit the job may be told to wind up.
    [[nodiscard]] virtual Duration signal_lead_time(const JobOptions& /*options*/) const {
        return {};
    }

    /// What `LoginShell::run` is given as its setup with any of the commands below.
    [[nodiscard]] virtual std::string setup_script() const { return ""; }
    /// A shell word for the clusters or the server that such a job would be sent to now. `submit`,
    /// `find` and `cancel` expect a job's own in `zt_where`.
    [[nodiscard]] virtual std::string destination(const JobOptions& options) const = 0;
    /// The body of a shell function whose argument is the script's path. It prints the job's id.
    [[nodiscard]] virtual std::string submit_script(const Strings& options,
                                                    const SubmitOptions& extra) const = 0;
    /// It reads the script, and submits nothing. Empty if there is no such command.
    [[nodiscard]] virtual std::string dry_run_script(const Strings& /*options*/,
                                                     const SubmitOptions& /*extra*/) const {
        return "";
    }
    /// Prints the ids of the user's jobs with that name.
    [[nodiscard]] virtual std::string find_script(const std::string& name) const = 0;
    /// Ends the user's jobs with the `live` ids. If there are none it ends those with that name,
    /// and prints their ids. `known` are all the ids that the job has had.
    [[nodiscard]] virtual std::string cancel_script(const std::string& name, const Strings& live,
                                                    const Strings& known) const = 0;
    /// One call for at least the jobs with these ids, whose names all have the `study`'s id.
    /// `history` is false once an answer `denies_history`.
    [[nodiscard]] virtual std::string list_script(const JobOptions& options,
                                                  const std::string& study_id, const Strings& ids,
                                                  bool history) const = 0;
    [[nodiscard]] virtual bool is_history_disabled(std::string_view /*output*/) const {
        return false;
    }

    /// The ids among the lines of an output.
    [[nodiscard]] virtual Strings parse_ids(std::string_view output) const = 0;
    /// Nothing where the call failed, so that a job's absence means nothing.
    [[nodiscard]] virtual std::optional<std::vector<QueueEntry>>
    parse_queue(const ShellResult& reply) const = 0;
    /// Why the scheduler ended a job, by what it printed there.
    [[nodiscard]] virtual std::optional<Failure>
    parse_output_failure(std::string_view output) const = 0;
    /// Whether that file is made only once the job is over.
    [[nodiscard]] virtual bool writes_output_at_end() const = 0;
    /// Whether it counts a job as failed once any of its processes is killed for memory.
    [[nodiscard]] virtual bool fails_job_on_oom() const = 0;
    /// What a failed command's words mean.
    [[nodiscard]] virtual Fault::Kind classify_error(std::string_view output) const = 0;

    /// For a reply that is a failure.
    [[nodiscard]] Fault to_fault(const ShellResult& reply) const;
};

const Scheduler& slurm_scheduler();
const Scheduler& pbs_scheduler();
const Scheduler& scheduler_of(SchedulerKind kind);

/// An id without its cluster or server, which is not always given, or not in full.
std::string_view job_number(std::string_view id);

// For the two schedulers' own use.

/// A site or a script may rename a job, but the file for its notes stays in its folder.
std::string original_job_name(const std::string& name, const fs::path& output_file);
/// The fields between separators, empty ones too.
Strings split_fields(std::string_view text, char separator);
/// `[[hours:]minutes:]seconds`, where the last field counts `unit` seconds.
std::optional<Duration> parse_clock_time(std::string_view text, std::int64_t unit = 1);
/// `8gb` or `500M` in KiB, with `unit` bytes for a bare number; 0 if it is no size.
std::int64_t parse_size_kib(std::string_view text, double unit);
/// 0 if it is no count.
int parse_count(std::string_view text);

} // namespace ztune::batch
