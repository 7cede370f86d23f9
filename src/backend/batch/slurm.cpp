// Slurm's commands and words.
#include "backend/batch/scheduler.hpp"
#include "util/error.hpp"

namespace ztune::batch {
namespace {

/// Free text comes last.
constexpr std::string_view columns = "JobID:|,Name:|,State:|,exit_code:|,TimeLimit:|,NumCPUs:|,"
                                     "Partition:|,tres-alloc:|,PreemptTime:|,Reason:|,STDOUT:|";
enum Column : std::uint8_t {
    id,
    name,
    state,
    status,
    limit,
    cpus,
    partition,
    tres,
    preempted,
    reason,
    output
};

/// A user's defaults in these would hide jobs, or make a command wait.
constexpr std::string_view no_defaults =
    "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_FORMAT "
    "SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_FULL SCANCEL_INTERACTIVE SCANCEL_PARTITION SCANCEL_QOS "
    "SCANCEL_NAME SCANCEL_STATE SCANCEL_WCKEY SBATCH_WAIT SBATCH_ARRAY_INX\n";

/// `min`, `min:sec`, `h:m:s` or `d-h[:m[:s]]`. Zero is no limit.
std::optional<Duration> read_time(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto colons = std::ranges::count(text, ':');
    std::optional<Duration> time = read_clock(text, colons == 0 ? 60 : 1);
    if (dash != std::string_view::npos) {
        const std::int64_t unit = colons == 1 ? 60 : 1;
        const auto days = read_clock(text.substr(0, dash), 86'400);
        const auto rest = read_clock(text.substr(dash + 1), colons == 0 ? 3600 : unit);
        time = days && rest && dash < text.find(':') ? std::optional(*days + *rest) : std::nullopt;
    }
    if (!time || *time == Duration::zero()) {
        return std::nullopt;
    }
    return std::chrono::ceil<std::chrono::minutes>(*time);
}

bool never_starts(const std::string& why) {
    return listed(why, "PartitionTimeLimit PartitionNodeLimit PartitionConfig BadConstraints "
                       "DependencyNeverSatisfied InvalidAccount InvalidQOS QOSNotAllowed "
                       "AccountNotAllowed MaxMemPerLimit") ||
           (contains(why, "Max") && (contains(why, "PerJob") || contains(why, "PerNode"))) ||
           why.starts_with("QOSMin");
}

Failure time_is_up() {
    return {Reason::timeout, "Slurm ended it at its time limit"};
}

Failure out_of_memory() {
    return {Reason::oom, "Slurm ended it for using more memory than it asked for"};
}

void read_ending(const std::string& ending, int wait_status, Listed& job) {
    job.phase = Listed::Phase::over;
    if (ending == "TIMEOUT") {
        job.failure = time_is_up();
    } else if (ending == "OUT_OF_MEMORY") {
        job.failure = out_of_memory();
    } else if (ending == "DEADLINE") {
        job.failure = {Reason::cannot_start, "it could not end before its --deadline"};
    } else if (ending == "CANCELLED") {
        job.failure = {Reason::lost, "the job was cancelled"};
    } else if (!one_of(ending, {"COMPLETED", "FAILED"})) {
        job.failure = {Reason::lost, "Slurm ended the job as " + ending};
    } else if (wait_status % 256 == 0) {
        job.exit_code = wait_status / 256;
    }
}

Listed read_job(const Strings& fields) {
    Listed job;
    job.id = fields[id];
    job.name = own_name(fields[name], fields[fields.size() - 2]);
    job.booking.time = read_time(fields[limit]);
    job.booking.cpus = read_count(fields[cpus]);
    job.booking.queue = fields[partition];
    for (const std::string& resource : split(fields[tres], ",")) {
        const std::string value = resource.substr(resource.find('=') + 1);
        if (resource.starts_with("mem=")) {
            job.booking.memory_kb = read_size(value, 1 << 20);
        } else if (resource.starts_with("gres/gpu=")) {
            job.gpus = read_count(value);
        }
    }
    const std::string& now = fields[state];
    const std::string& why = fields[reason];
    if (listed(now, "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY DEADLINE BOOT_FAIL NODE_FAIL "
                    "PREEMPTED")) {
        read_ending(now, read_count(fields[status]), job);
        if (!job.failure && !fields[preempted].empty() && is_digit(fields[preempted][0])) {
            job.failure = {Reason::lost, "the job was preempted"};
        }
    } else if (listed(now,
                      "PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT")) {
        job.waiting = why == "None" ? "" : why;
        if (never_starts(why)) {
            job.failure = {Reason::cannot_start, "Slurm will never start it: " + why};
        } else if (says(why, {"requeued held", "JobHoldMaxRequeue"})) {
            job.failure = {Reason::lost, "Slurm could not launch it: " + why};
        }
    } else {
        job.phase =
            listed(now, "COMPLETING STAGE_OUT") ? Listed::Phase::finishing : Listed::Phase::running;
    }
    return job;
}

/// The start of a command about the user's jobs, wherever they were sent.
std::string about_own_jobs(std::string_view command, const Asked& asked) {
    const auto clusters = asked.last("--clusters", "-M");
    return fmt::format("{} -u \"$(id -u)\"{}", command, clusters ? " -M " + word(*clusters) : "");
}

std::string sbatch(const std::string& mode, Strings options, const Order& order) {
    // In a file's name `%` starts a pattern, unless the name has a backslash, which is dropped.
    const std::string notes =
        contains(order.notes_file, "\\") ? "/dev/null" : replace_all(order.notes_file, "%", "%%");
    options.insert(options.end(), {"--job-name=" + order.name, "--output=" + notes,
                                   "--error=" + notes, "--open-mode=append"});
    if (order.time_limit) {
        options.push_back(fmt::format(
            "--time={}", std::chrono::ceil<std::chrono::minutes>(*order.time_limit).count()));
    }
    return fmt::format("{}sbatch {} {}", no_defaults, mode, words(options));
}

class Slurm : public Scheduler {
public:
    [[nodiscard]] std::string submitter() const override { return "sbatch"; }

    void check(const Asked& asked) const override {
        if (asked.last("--array", "-a") || asked.has_any("--ar --arr --arra")) {
            fail("it is a job array (--array), and a trial is one job; take that option away");
        }
        if (asked.has_any("hetjob packjob :")) {
            fail("it is a heterogeneous job, and a trial is one job");
        }
        if (asked.has_any("--wait -W --wrap --test-only")) {
            fail("ztune submits the script and waits by itself; take --wait, --wrap and "
                 "--test-only away");
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const Asked& asked) const override {
        return read_time(asked.last("--time", "-t").value_or(""));
    }

    [[nodiscard]] std::string bound_to_time_limit(const Asked& asked) const override {
        if (asked.has_any("--signal")) {
            return "--signal";
        }
        return asked.has_any("--time-min") ? "--time-min" : "";
    }

    // srun takes over sbatch's --export.
    [[nodiscard]] std::string pass_to_steps(const Asked& asked,
                                            const Strings& names) const override {
        Strings exported = split(asked.last("--export").value_or("ALL"), ",");
        const std::size_t count = exported.size();
        std::erase_if(exported, [&](const std::string& entry) {
            return listed(upper(entry), "NONE NIL") || has(names, entry.substr(0, entry.find('=')));
        });
        const bool all = std::ranges::count(exported, "ALL", upper) > 0;
        if (names.empty() || (all && exported.size() == count)) {
            return "";
        }
        std::ranges::copy(all ? Strings{} : names, std::back_inserter(exported));
        return fmt::format("export SLURM_EXPORT_ENV={}\n", word(join(exported, ",")));
    }

    // During a GraceTime only the steps are signalled, and the job may then end as COMPLETED.
    // SBATCH_EXPORT can hold variables back as --export does, and only the job can tell.
    [[nodiscard]] std::string inside_job(const Strings& names) const override {
        const std::string lines =
            R"sh(zt_id=$SLURM_JOB_ID zt_node=$SLURMD_NODENAME zt_gpus=${SLURM_GPUS##*:}
zt_gpus=${zt_gpus:-$((${SLURM_GPUS_ON_NODE:-0} * ${SLURM_JOB_NUM_NODES:-1}))}
zt_preempted() { timeout 10 scontrol show job "$zt_id" 2>/dev/null | grep -q ' PreemptTime=[0-9]'; }
)sh";
        return names.empty() ? lines
                             : lines + fmt::format(R"sh(case ,${{SLURM_EXPORT_ENV:-ALL}}, in
*,[Aa][Ll][Ll],*) ;;
,[Nn][Oo][Nn][Ee], | ,NIL,) SLURM_EXPORT_ENV={0} ;;
*) SLURM_EXPORT_ENV=$SLURM_EXPORT_ENV,{0} ;;
esac
)sh",
                                                   word(join(names, ",")));
    }

    // The signal may come up to a minute early.
    [[nodiscard]] Duration notice(const Asked& asked) const override {
        const auto signal = asked.last("--signal");
        if (!signal) {
            return {};
        }
        const std::size_t at = signal->find('@');
        return std::chrono::seconds(
            60 + (at == std::string::npos ? 60 : read_count(signal->substr(at + 1))));
    }

    [[nodiscard]] std::string submit(const Strings& options, const Order& order) const override {
        return sbatch("--parsable", options, order);
    }

    [[nodiscard]] std::string dry_run(const Strings& options, const Order& order) const override {
        return sbatch("--test-only", options, order);
    }

    [[nodiscard]] std::string find(const Asked& asked, const std::string& job) const override {
        return fmt::format("{}{} -n {} -o %i", no_defaults,
                           about_own_jobs("squeue -h -a -t all", asked), word(job));
    }

    [[nodiscard]] std::string cancel(const Asked& asked, const std::string& job,
                                     const Strings& ids) const override {
        return fmt::format("{}{} {}", no_defaults, about_own_jobs("scancel", asked),
                           ids.empty() ? "-n " + word(job) : words(ids));
    }

    [[nodiscard]] bool denies_history(std::string_view /*output*/) const override { return false; }

    [[nodiscard]] std::string list(const Asked& asked, const std::string& study,
                                   const Strings& /*ids*/, bool /*history*/) const override {
        return fmt::format("{}jobs=$({} -O {}) || exit\nprintf '%s\\n' \"$jobs\" | grep -F -e {}\n"
                           "[ $? -le 1 ]",
                           no_defaults, about_own_jobs("squeue -h -a -t all", asked), word(columns),
                           word(study));
    }

    [[nodiscard]] Strings read_ids(std::string_view output) const override {
        Strings ids;
        for (const std::string& line : split(output, "\n")) {
            if (const std::string first(trim(line.substr(0, line.find(';')))); is_digits(first)) {
                ids.push_back(first);
            }
        }
        return ids;
    }

    [[nodiscard]] std::optional<std::vector<Listed>> read_list(const Reply& reply) const override {
        if (reply.fault || reply.code != 0) {
            return std::nullopt;
        }
        std::vector<Listed> jobs;
        for (const std::string& line : split(reply.output, "\n")) {
            Strings fields = fields_of(line, '|');
            for (std::string& field : fields) {
                field = std::string(trim(field));
            }
            if (fields.size() > output) {
                jobs.push_back(read_job(fields));
            }
        }
        return jobs;
    }

    [[nodiscard]] std::optional<Failure> read_notes(std::string_view notes) const override {
        if (says(notes, {"DUE TO TIME LIMIT"})) {
            return time_is_up();
        }
        if (says(notes, {"oom-kill", "oom_kill", "exceeded memory limit", "job memory limit"})) {
            return out_of_memory();
        }
        if (const std::size_t cause = notes.find("DUE TO "); cause != std::string_view::npos) {
            const std::string_view rest = notes.substr(cause);
            return Failure{Reason::lost,
                           "Slurm ended the job " +
                               lower(trim(rest.substr(0, rest.find_first_of("*,\n"))))};
        }
        return says(notes, {"CANCELLED AT"})
                   ? std::optional(Failure{Reason::lost, "the job was cancelled"})
                   : std::nullopt;
    }

    [[nodiscard]] bool delivers_notes_last() const override { return false; }

    [[nodiscard]] Fault::Kind read_refusal(std::string_view output) const override {
        if (says(output, {"MaxSubmitJob", "GrpSubmitJob", "MaxJobCount", "job queue full",
                          "temporarily unable to accept job"})) {
            return Fault::Kind::over_quota;
        }
        if (says(output, {"authentication", "munge", "credential"})) {
            return Fault::Kind::credentials;
        }
        if (says(output, {"Unable to contact", "Connection refused", "connect failure"})) {
            return Fault::Kind::unreachable;
        }
        return says(output, {"timed out", "Zero Bytes", "temporarily", "try again", "standby mode",
                             "Communication", "Connection reset", "Transport endpoint",
                             "Unexpected message", "I/O error", "receive failure", "send failure"})
                   ? Fault::Kind::passing
                   : Fault::Kind::rejected;
    }
};

} // namespace

const Scheduler& slurm() {
    static const Slurm scheduler;
    return scheduler;
}

} // namespace ztune::batch
