#include "platform/batch/pbs_parser.hpp"

#include <ctime>

namespace ztune::batch::pbs_parser {
namespace {

using Attributes = std::map<std::string, std::string>;

constexpr std::string_view variable_list_prefix = "    Variable_List = ";

/// Parses a date such as `Mon Jan  5 09:00:00 2026`.
std::optional<Time> parse_date(const std::string& text) {
    std::tm date{};
    if (::strptime(text.c_str(), "%a %b %d %H:%M:%S %Y", &date) == nullptr) {
        return std::nullopt;
    }
    return Time(std::chrono::seconds(::timegm(&date)));
}

/// Returns whether the text has an out-of-memory message from PBS's cgroups hook.
bool mentions_oom(std::string_view text) {
    return contains_any_phrase(text, {"Cgroup mem limit exceeded", "Cgroup memsw limit exceeded"});
}

Failure limit_failure(std::string_view resource) {
    FailureReason reason = FailureReason::exit_code;
    if (one_of(resource, {"walltime", "cput"})) {
        reason = FailureReason::timeout;
    } else if (one_of(resource, {"mem", "vmem"})) {
        reason = FailureReason::oom;
    }
    return {reason, fmt::format("PBS ended it at its limit of {}", resource)};
}

void parse_job_end(Attributes& attributes, QueueEntry& job) {
    static const std::map<std::int64_t, std::string_view> limits{{-24, "ncpus"}, {-25, "ncpus"},
                                                                 {-26, "vmem"},  {-27, "mem"},
                                                                 {-28, "cput"},  {-29, "walltime"}};
    job.phase = QueueEntry::Phase::finished;
    // Without an obittime, the job's last modification time is its end.
    job.finished = parse_date(attributes[attributes.contains("obittime") ? "obittime" : "mtime"]);
    const auto status = parse_integer(attributes["Exit_status"]);
    if (!status) {
        job.failure = {FailureReason::lost, "the job was deleted before it ran"};
    } else if (limits.contains(*status)) {
        job.failure = limit_failure(limits.at(*status));
    } else if (*status < 0) {
        job.failure = {FailureReason::lost,
                       fmt::format("PBS could not run the job (exit status {}): {}", *status,
                                   attributes["comment"])};
    } else if (attributes["substate"] == "91") {
        job.failure = {FailureReason::lost, "the job was deleted"};
    } else if (*status > 0 && mentions_oom(attributes["resources_used.diag_messages"])) {
        job.failure = limit_failure("mem");
    } else if (*status > 255) {
        // Before release 22.05, this is also how a job ends at a limit.
        job.failure = {FailureReason::lost, "the job was deleted or killed"};
        job.cause_unknown = true;
    } else {
        job.exit_code = static_cast<int>(*status);
    }
}

QueueEntry parse_entry(const std::string& id, Attributes& attributes) {
    QueueEntry job;
    job.id = id;
    job.name = original_job_name(attributes["Job_Name"], attributes["Output_Path"]);
    job.resources.time = parse_walltime(attributes["Resource_List.walltime"]);
    job.resources.cpus = parse_count(attributes["Resource_List.ncpus"]);
    job.resources.memory_kb = parse_size_kib(attributes["Resource_List.mem"], 1);
    job.resources.queue = attributes["queue"];
    job.gpus = parse_count(attributes["Resource_List.ngpus"]);
    const std::string& state = attributes["job_state"];
    if (one_of(state, {"F", "X"})) {
        parse_job_end(attributes, job);
    } else if (one_of(state, {"Q", "H", "W", "T"})) {
        // "Can Never Run" also counts as queued, because it refers only to the current nodes.
        job.queue_reason = attributes["comment"];
        if (contains_any_phrase(job.queue_reason, {"too many failed attempts"})) {
            job.failure = {FailureReason::lost, "PBS says: " + job.queue_reason};
        }
    } else {
        job.moved = state == "M";
        job.phase =
            one_of(state, {"E", "M"}) ? QueueEntry::Phase::completing : QueueEntry::Phase::running;
    }
    return job;
}

/// Whether the line has the variable `PBS_O_QUEUE`, and not only its name inside a value.
bool has_queue_variable(std::string_view line) {
    constexpr std::string_view name = "PBS_O_QUEUE=";
    for (std::size_t at = 0; at < line.size(); at += line[at] == '\\' ? 2U : 1U) {
        if (line[at] == ',' && line.substr(at + 1).starts_with(name)) {
            return true;
        }
    }
    return false;
}

/// Returns the index of the last line of the `Variable_List` that begins at `first`. PBS prints
/// line breaks in values unchanged, so those lines can look like anything. However, it escapes
/// commas in values, and puts `PBS_O_QUEUE` after the user's variables.
std::size_t end_of_variables(const Strings& lines, std::size_t first) {
    for (std::size_t at = first; at < lines.size(); ++at) {
        if (has_queue_variable(lines[at])) {
            return at;
        }
    }
    return first;
}

} // namespace

std::optional<Duration> parse_walltime(std::string_view text) {
    const auto time = parse_clock_time(text.substr(0, text.find('.')));
    return time == Duration::zero() ? std::nullopt : time;
}

std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply) {
    std::vector<std::pair<std::string, Attributes>> found;
    bool has_expected_error = false;
    bool failed = reply.fault.has_value();
    const Strings lines = split(replace_all(reply.output, "\n\t", ""), "\n");
    for (std::size_t at = 0; at < lines.size(); ++at) {
        const std::string& line = lines[at];
        const std::size_t equals = line.find(" = ");
        if (line.starts_with(variable_list_prefix)) {
            at = end_of_variables(lines, at);
        } else if (line.starts_with("Job Id: ") && at + 1 < lines.size() &&
                   lines[at + 1].starts_with("    Job_Name = ")) {
            found.emplace_back(trim(line.substr(line.find(':') + 1)), Attributes{});
        } else if (line.starts_with("    ") && equals != std::string::npos && !found.empty()) {
            found.back().second.try_emplace(std::string(trim(line.substr(0, equals))),
                                            line.substr(equals + 3));
        } else if (contains_any_phrase(line, {"Unknown Job Id", "Job has finished"})) {
            has_expected_error = true;
        } else {
            failed = failed || (reply.exit_code != 0 && line.starts_with("qstat:"));
        }
    }
    // Another scheduler's qstat, such as Torque's, gives these options a different meaning.
    const bool is_other_qstat = found.empty() && !trim(reply.output).empty();
    if (failed || ((reply.exit_code != 0 || is_other_qstat) && !has_expected_error)) {
        return std::nullopt;
    }
    std::vector<QueueEntry> jobs;
    jobs.reserve(found.size());
    for (auto& [id, attributes] : found) {
        jobs.push_back(parse_entry(id, attributes));
    }
    return jobs;
}

std::optional<Failure> parse_output_failure(std::string_view output) {
    constexpr std::string_view killed = "PBS: job killed: ";
    const std::size_t at = output.find(killed);
    if (at == std::string_view::npos) {
        return mentions_oom(output) ? std::optional(limit_failure("mem")) : std::nullopt;
    }
    const std::string_view rest = output.substr(at + killed.size());
    const std::string_view cause = rest.substr(0, rest.find('\n'));
    return contains(cause, "exceeded limit")
               ? limit_failure(cause.substr(0, cause.find(' ')))
               : Failure{FailureReason::lost, fmt::format("PBS killed the job: {}", cause)};
}

} // namespace ztune::batch::pbs_parser
