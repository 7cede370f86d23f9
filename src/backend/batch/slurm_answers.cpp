#include "backend/batch/slurm_answers.hpp"

namespace ztune::batch::slurm_answers {
namespace {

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

/// Nothing for a job that a signal ended. Slurm prints `code:signal` since release 23.02, and the
/// status of `wait` before that.
std::optional<int> read_exit_code(std::string_view text) {
    if (const Strings parts = fields_of(text, ':'); parts.size() > 1) {
        return read_count(parts[1]) == 0 ? std::optional(read_count(parts[0])) : std::nullopt;
    }
    const int wait_status = read_count(text);
    return wait_status % 256 == 0 ? std::optional(wait_status / 256) : std::nullopt;
}

void read_ending(const std::string& ending, std::string_view exit_code, Listed& job) {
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
    } else {
        job.exit_code = read_exit_code(exit_code);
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
        read_ending(now, fields[status], job);
        if (!job.failure && !fields[preempted].empty() && is_digit(fields[preempted][0])) {
            job.failure = {Reason::lost, "the job was preempted"};
        }
    } else if (listed(now, "PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT "
                           "EXPEDITING")) {
        job.waiting = why == "None" ? "" : why;
        if (never_starts(why)) {
            job.failure = {Reason::cannot_start, "Slurm will never start it: " + why};
        } else if (says(why, {"requeued held", "JobHoldMaxRequeue"})) {
            job.failure = {Reason::lost, "Slurm could not launch it: " + why};
        }
    } else {
        job.moved = now == "REVOKED";
        job.phase = listed(now, "COMPLETING STAGE_OUT REVOKED") ? Listed::Phase::finishing
                                                                : Listed::Phase::running;
    }
    return job;
}

} // namespace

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

std::optional<std::vector<Listed>> read_list(const Reply& reply) {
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

std::optional<Failure> read_notes(std::string_view notes) {
    if (says(notes, {"DUE TO TIME LIMIT"})) {
        return time_is_up();
    }
    if (says(notes, {"oom-kill", "oom_kill", "exceeded memory limit", "job memory limit"})) {
        return out_of_memory();
    }
    if (const std::size_t cause = notes.find("DUE TO "); cause != std::string_view::npos) {
        const std::string_view rest = notes.substr(cause);
        return Failure{Reason::lost, "Slurm ended the job " +
                                         lower(trim(rest.substr(0, rest.find_first_of("*,\n"))))};
    }
    return says(notes, {"CANCELLED AT"})
               ? std::optional(Failure{Reason::lost, "the job was cancelled"})
               : std::nullopt;
}

} // namespace ztune::batch::slurm_answers
