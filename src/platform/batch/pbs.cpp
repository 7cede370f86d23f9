// The `Scheduler` for PBS. It parses plain-text output, because PBS's JSON is often invalid.
#include "platform/batch/scheduler.hpp"

#include <ctime>

namespace ztune::batch {
namespace {

/// When `qstat -x` prints this, it lists nothing, not even running jobs, and exits with 0.
constexpr std::string_view no_history_message = "not configured to maintain job history";

/// Returns the value of the last `key=value` in these comma-separated lists.
std::optional<std::string> find_setting(const Strings& lists, const std::string& key) {
    std::optional<std::string> found;
    for (const std::string& entry : split(join(lists, ","), ",")) {
        if (lower(entry).starts_with(key + "=")) {
            found = entry.substr(key.size() + 1);
        }
    }
    return found;
}

/// Sums the GPUs of all chunks, as in `select=2:ngpus=4+ngpus=1`, or else reads the job's `ngpus`.
int requested_gpus(const JobOptions& options) {
    constexpr std::int64_t max_gpus = 1'000'000;
    const Strings lists = options.values("", "-l");
    std::int64_t gpus = 0;
    for (const std::string& chunk :
         split(find_setting(lists, "select").value_or(find_setting(lists, "nodes").value_or("")),
               "+")) {
        const Strings parts = split_fields(chunk, ':');
        const std::int64_t count = is_digits(parts[0]) ? parse_count(parts[0]) : 1;
        gpus = std::min(gpus + (count * parse_count(find_setting(parts, "ngpus").value_or(""))),
                        max_gpus);
    }
    return gpus > 0 ? static_cast<int>(gpus)
                    : parse_count(find_setting(lists, "ngpus").value_or(""));
}

std::string qselect_command(const std::string& name) {
    return fmt::format("qselect -N {} -u \"$(id -un)\" ${{zt_where:+-q \"@$zt_where\"}}",
                       shell_word(name));
}

constexpr std::string_view too_large_message =
    "no other job counts towards that limit, so this one is too large";

/// PBS prints the same error whether other jobs have used up a resource limit or this job exceeds
/// it alone. `zt_alone` succeeds if `zt_answer` holds that error and no other job counts.
constexpr std::string_view is_only_job_script = R"sh(zt_alone() {
  case $zt_answer in
  *'limit on resource '*' in queue '*) zt_queue=${zt_answer##* in queue } && zt_queue=${zt_queue%%[[:space:]]*} ;;
  *'limit on resource '*' in complex'*) zt_queue= ;;
  *) return 1 ;;
  esac
  zt_place=$zt_queue${zt_where:+@$zt_where}
  case $zt_answer in *'exceed per-user '* | *'exceed user '*)
    zt_others=$(qselect -u "$(id -un)" ${zt_place:+-q "$zt_place"}) && [ -z "$zt_others" ]
    return ;;
  esac
  if [ -n "$zt_queue" ]; then qstat -Q -f "$zt_place"; else qstat -B -f ${zt_where:+"$zt_where"}; fi |
    tr -d '\n\t' | grep -q 'state_count = Transit:0 Queued:0 Held:0 Waiting:0 Running:0 Exiting:0 Begun:0'
} 2>/dev/null
)sh";

/// Parses `[[hours:]minutes:]seconds[.fraction]`. Zero means no limit.
std::optional<Duration> parse_walltime(std::string_view text) {
    const auto time = parse_clock_time(text.substr(0, text.find('.')));
    return time == Duration::zero() ? std::nullopt : time;
}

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

void parse_pbs_job_end(Attributes& attributes, QueueEntry& job) {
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

QueueEntry parse_pbs_entry(const std::string& id, Attributes& attributes) {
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
        parse_pbs_job_end(attributes, job);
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

class PbsScheduler : public Scheduler {
public:
    [[nodiscard]] std::string submit_program() const override { return "qsub"; }

    void check_options(const JobOptions& options) const override {
        if (options.last_value("", "-J")) {
            fail("it is a job array (-J), but a trial must be one job; remove that option");
        }
        if (options.has_any("-I -z") ||
            lower(find_setting(options.values("", "-W"), "block").value_or("")).starts_with('t')) {
            fail("ztune submits the script and waits for it; remove -I, -z and -W block");
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const JobOptions& options) const override {
        return parse_walltime(find_setting(options.values("", "-l"), "walltime").value_or(""));
    }

    [[nodiscard]] std::string time_dependent_option(const JobOptions& options) const override {
        return find_setting(options.values("", "-l"), "min_walltime") ? "min_walltime" : "";
    }

    [[nodiscard]] std::string supervisor_setup_script(const JobOptions& options,
                                                      const Strings& /*names*/) const override {
        return fmt::format("zt_id=$PBS_JOBID zt_node= zt_gpus={}\nzt_preempted() {{ false; }}\n"
                           "[ ! -r \"$PBS_NODEFILE\" ] || read -r zt_node <\"$PBS_NODEFILE\"\n",
                           requested_gpus(options));
    }

    [[nodiscard]] std::string destination(const JobOptions& options) const override {
        const std::string queue = options.last_value("", "-q").value_or("");
        const std::size_t at = queue.find('@');
        return at == std::string::npos ? "\"${PBS_DEFAULT-}\"" : shell_word(queue.substr(at + 1));
    }

    [[nodiscard]] std::string submit_script(const Strings& options,
                                            const SubmitOptions& extra) const override {
        // qsub treats the text before a colon as a host, and may copy the file through a shell. A
        // path with special characters is therefore not used.
        const std::string output = shell_word(extra.output_file) == extra.output_file &&
                                           !contains_any(extra.output_file, ":,")
                                       ? extra.output_file
                                       : "/dev/null";
        Strings all = options;
        all.insert(all.end(),
                   {"-N", extra.name, "-j", "oe", "-o", output, "-e", output, "-k", "n"});
        if (extra.time_limit) {
            const auto seconds = std::chrono::ceil<std::chrono::seconds>(*extra.time_limit).count();
            all.insert(all.end(), {"-l", fmt::format("walltime={:02}:{:02}:{:02}", seconds / 3600,
                                                     seconds / 60 % 60, seconds % 60)});
        }
        // qsub is tried twice, because the last other job may have ended just after the refusal.
        return fmt::format(R"sh({}for zt_try in 1 2; do
  zt_answer=$(qsub -f {} "$1" 2>&1)
  zt_status=$?
  [ "$zt_status" != 0 ] && zt_alone || break
  [ "$zt_try" = 1 ] || zt_answer="$zt_answer; {}"
done
printf '%s\n' "$zt_answer"
return "$zt_status")sh",
                           is_only_job_script, shell_words(all), too_large_message);
    }

    [[nodiscard]] std::string find_script(const std::string& name) const override {
        return qselect_command(name);
    }

    // A job may end between the two commands, so most qdel errors are ignored. `list_script` shows
    // which jobs remain.
    [[nodiscard]] std::string cancel_script(const std::string& name, const Strings& live,
                                            const Strings& /*known*/) const override {
        return fmt::format("set -f\nids=$({}) || exit\n[ -n \"$ids\" ] || exit 0\necho \"$ids\"\n"
                           "said=$(qdel $ids 2>&1) || case $said in\n"
                           "*Unauthorized* | *'No Permission'*) echo \"$said\"; exit 1 ;;\nesac",
                           live.empty() ? qselect_command(name)
                                        : "printf '%s\\n' " + shell_words(live));
    }

    // The errors are printed last, so that none lands in the middle of a line.
    [[nodiscard]] std::string list_script(const JobOptions& /*options*/,
                                          const std::string& /*study_id*/, const Strings& ids,
                                          bool history) const override {
        if (ids.empty()) {
            return ":";
        }
        return fmt::format(
            "ask() {{ {{ said=$(TZ=UTC0 qstat -f \"$@\" {0} 2>&1 >&3); code=$?; }} 3>&1; }}\n"
            "ask {1}\ncase $said in *'{2}'*) echo {2}; ask ;; esac\n"
            "printf '\\n%s\\n' \"$said\"\nexit \"$code\"",
            shell_words(ids), history ? "-x" : "", no_history_message);
    }

    [[nodiscard]] bool is_history_disabled(std::string_view output) const override {
        return output.starts_with(no_history_message);
    }

    [[nodiscard]] Strings parse_ids(std::string_view output) const override {
        Strings ids = split(output, "\r\n");
        std::erase_if(ids, [](const std::string& line) {
            return !is_digit(line[0]) || contains_any(line, " \t");
        });
        return ids;
    }

    /// Expects the output of `qstat -f` in the time zone UTC.
    [[nodiscard]] std::optional<std::vector<QueueEntry>>
    parse_queue(const ShellResult& reply) const override {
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
            jobs.push_back(parse_pbs_entry(id, attributes));
        }
        return jobs;
    }

    [[nodiscard]] std::optional<Failure>
    parse_output_failure(std::string_view output) const override {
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

    [[nodiscard]] bool writes_output_at_end() const override { return true; }

    [[nodiscard]] bool fails_job_on_oom() const override { return false; }

    [[nodiscard]] Fault::Kind classify_error(std::string_view output) const override {
        if (contains_any_phrase(output, {too_large_message})) {
            return Fault::Kind::rejected;
        }
        if (contains_any_phrase(
                output, {"Maximum number of jobs", "would exceed", "Queue is not enabled"})) {
            return Fault::Kind::over_quota;
        }
        if (contains_any_phrase(output,
                                {"pbs_iff", "No Permission", "authenticat", "credential"})) {
            return Fault::Kind::credentials;
        }
        if (contains_any_phrase(output,
                                {"cannot connect", "Couldn't connect", "Connection refused"})) {
            return Fault::Kind::unreachable;
        }
        return contains_any_phrase(output, {"timed out", "Communication failure", "End of File",
                                            "Premature end", "Failed to recv", "Protocol failure",
                                            "Connection reset", "try again", "temporarily",
                                            "Server shutting down"})
                   ? Fault::Kind::transient
                   : Fault::Kind::rejected;
    }
};

} // namespace

const Scheduler& pbs_scheduler() {
    static const PbsScheduler scheduler;
    return scheduler;
}

} // namespace ztune::batch
