#include "platform/batch/slurm_parser.hpp"

namespace ztune::batch::slurm_parser {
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

bool is_permanent_reason(const std::string& why) {
    return in_word_list(why, "PartitionTimeLimit PartitionNodeLimit PartitionConfig BadConstraints "
                             "DependencyNeverSatisfied InvalidAccount InvalidQOS QOSNotAllowed "
                             "AccountNotAllowed MaxMemPerLimit") ||
           (contains(why, "Max") && (contains(why, "PerJob") || contains(why, "PerNode"))) ||
           why.starts_with("QOSMin");
}

Failure timeout_failure() {
    return {FailureReason::timeout, "Slurm ended it at its time limit"};
}

Failure oom_failure() {
    return {FailureReason::oom, "Slurm ended it for using more memory than it asked for"};
}

/// Returns nothing if a signal ended the job. Slurm prints `code:signal` since release 23.02, and
/// the raw status of `wait` before that.
std::optional<int> parse_exit_code(std::string_view text) {
    if (const Strings parts = split_fields(text, ':'); parts.size() > 1) {
        return parse_count(parts[1]) == 0 ? std::optional(parse_count(parts[0])) : std::nullopt;
    }
    const int wait_status = parse_count(text);
    return wait_status % 256 == 0 ? std::optional(wait_status / 256) : std::nullopt;
}

void parse_job_end(const std::string& final_state, std::string_view exit_code, QueueEntry& job) {
    job.phase = QueueEntry::Phase::finished;
    if (final_state == "TIMEOUT") {
        job.failure = timeout_failure();
    } else if (final_state == "OUT_OF_MEMORY") {
        job.failure = oom_failure();
    } else if (final_state == "DEADLINE") {
        job.failure = {FailureReason::cannot_start, "it could not end before its --deadline"};
    } else if (final_state == "CANCELLED") {
        job.failure = {FailureReason::lost, "the job was cancelled"};
    } else if (!one_of(final_state, {"COMPLETED", "FAILED"})) {
        job.failure = {FailureReason::lost, "Slurm ended the job as " + final_state};
    } else {
        job.exit_code = parse_exit_code(exit_code);
    }
}

QueueEntry parse_entry(const Strings& fields) {
    QueueEntry job;
    job.id = fields[id];
    job.name = original_job_name(fields[name], fields[fields.size() - 2]);
    job.resources.time = parse_time_limit(fields[limit]);
    job.resources.cpus = parse_count(fields[cpus]);
    job.resources.queue = fields[partition];
    for (const std::string& resource : split(fields[tres], ",")) {
        const std::string value = resource.substr(resource.find('=') + 1);
        if (resource.starts_with("mem=")) {
            job.resources.memory_kb = parse_size_kib(value, 1 << 20);
        } else if (resource.starts_with("gres/gpu=")) {
            job.gpus = parse_count(value);
        }
    }
    const std::string& job_state = fields[state];
    const std::string& why = fields[reason];
    if (in_word_list(
            job_state,
            "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY DEADLINE BOOT_FAIL NODE_FAIL "
            "PREEMPTED")) {
        parse_job_end(job_state, fields[status], job);
        if (!job.failure && !fields[preempted].empty() && is_digit(fields[preempted][0])) {
            job.failure = {FailureReason::lost, "the job was preempted"};
        }
    } else if (in_word_list(job_state,
                            "PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT "
                            "EXPEDITING")) {
        job.queue_reason = why == "None" ? "" : why;
        if (is_permanent_reason(why)) {
            job.failure = {FailureReason::cannot_start, "Slurm will never start it: " + why};
        } else if (contains_any_phrase(why, {"requeued held", "JobHoldMaxRequeue"})) {
            job.failure = {FailureReason::lost, "Slurm could not launch it: " + why};
        }
    } else {
        job.moved = job_state == "REVOKED";
        job.phase = in_word_list(job_state, "COMPLETING STAGE_OUT REVOKED")
                        ? QueueEntry::Phase::completing
                        : QueueEntry::Phase::running;
    }
    return job;
}

} // namespace

std::optional<Duration> parse_time_limit(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto colons = std::ranges::count(text, ':');
    std::optional<Duration> time = parse_clock_time(text, colons == 0 ? 60 : 1);
    if (dash != std::string_view::npos) {
        const std::int64_t unit = colons == 1 ? 60 : 1;
        const auto days = parse_clock_time(text.substr(0, dash), 86'400);
        const auto rest = parse_clock_time(text.substr(dash + 1), colons == 0 ? 3600 : unit);
        time = days && rest && dash < text.find(':') ? std::optional(*days + *rest) : std::nullopt;
    }
    if (!time || *time == Duration::zero()) {
        return std::nullopt;
    }
    return std::chrono::ceil<std::chrono::minutes>(*time);
}

std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply) {
    if (reply.fault || reply.exit_code != 0) {
        return std::nullopt;
    }
    std::vector<QueueEntry> jobs;
    for (const std::string& line : split(reply.output, "\n")) {
        Strings fields = split_fields(line, '|');
        for (std::string& field : fields) {
            field = std::string(trim(field));
        }
        if (fields.size() > output) {
            jobs.push_back(parse_entry(fields));
        }
    }
    return jobs;
}

std::optional<Failure> parse_output_failure(std::string_view text) {
    if (contains_any_phrase(text, {"DUE TO TIME LIMIT"})) {
        return timeout_failure();
    }
    if (contains_any_phrase(
            text, {"oom-kill", "oom_kill", "exceeded memory limit", "job memory limit"})) {
        return oom_failure();
    }
    if (const std::size_t cause = text.find("DUE TO "); cause != std::string_view::npos) {
        const std::string_view rest = text.substr(cause);
        return Failure{FailureReason::lost,
                       "Slurm ended the job " +
                           lower(trim(rest.substr(0, rest.find_first_of("*,\n"))))};
    }
    return contains_any_phrase(text, {"CANCELLED AT"})
               ? std::optional(Failure{FailureReason::lost, "the job was cancelled"})
               : std::nullopt;
}

} // namespace ztune::batch::slurm_parser
