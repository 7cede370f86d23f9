// PBS's commands and words. Its JSON is often invalid, so its plain text is read.
#include "backend/batch/scheduler.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"

namespace ztune::batch {
namespace {

using Attributes = std::map<std::string, std::string>;

/// With this, `qstat -x` lists nothing, not even a running job, and exits with 0.
constexpr std::string_view no_history = "not configured to maintain job history";

/// The last `key=value` among options' lists.
std::optional<std::string> setting(const Strings& lists, const std::string& key) {
    std::optional<std::string> found;
    for (const std::string& entry : split(join(lists, ","), ",")) {
        if (lower(entry).starts_with(key + "=")) {
            found = entry.substr(key.size() + 1);
        }
    }
    return found;
}

std::optional<Duration> read_time(std::string_view text) {
    const auto time = read_clock(text.substr(0, text.find('.')));
    return time == Duration::zero() ? std::nullopt : time;
}

Failure over_limit(std::string_view resource) {
    Reason reason = Reason::exit_code;
    if (one_of(resource, {"walltime", "cput"})) {
        reason = Reason::timeout;
    } else if (one_of(resource, {"mem", "vmem"})) {
        reason = Reason::oom;
    }
    return {reason, fmt::format("PBS ended it at its limit of {}", resource)};
}

void read_ending(Attributes& facts, Listed& job) {
    static const std::map<std::int64_t, std::string_view> limits{{-24, "ncpus"}, {-25, "ncpus"},
                                                                 {-26, "vmem"},  {-27, "mem"},
                                                                 {-28, "cput"},  {-29, "walltime"}};
    job.phase = Listed::Phase::over;
    const auto status = parse_integer(facts["Exit_status"]);
    if (!status) {
        job.failure = {Reason::lost, "the job was deleted before it ran"};
    } else if (limits.contains(*status)) {
        job.failure = over_limit(limits.at(*status));
    } else if (*status < 0) {
        job.failure = {Reason::lost, fmt::format("PBS could not run the job (exit status {}): {}",
                                                 *status, facts["comment"])};
    } else if (*status > 255 || facts["substate"] == "91") {
        // Before release 22.05, this is also how a job ends at a limit.
        job.failure = {Reason::lost, "the job was deleted or killed"};
        job.vague = true;
    } else {
        job.exit_code = static_cast<int>(*status);
    }
}

Listed read_job(const std::string& id, Attributes& facts) {
    Listed job;
    job.id = id;
    job.name = own_name(facts["Job_Name"], facts["Output_Path"]);
    job.booking.time = read_time(facts["Resource_List.walltime"]);
    job.booking.cpus = read_count(facts["Resource_List.ncpus"]);
    job.booking.memory_kb = read_size(facts["Resource_List.mem"], 1);
    job.booking.queue = facts["queue"];
    job.gpus = read_count(facts["Resource_List.ngpus"]);
    const std::string& state = facts["job_state"];
    if (one_of(state, {"F", "X"})) {
        read_ending(facts, job);
    } else if (one_of(state, {"Q", "H", "W", "T"})) {
        job.waiting = facts["comment"];
        if (says(job.waiting, {"Can Never Run"})) {
            job.failure = {Reason::cannot_start, "PBS says: " + job.waiting};
        } else if (says(job.waiting, {"too many failed attempts"})) {
            job.failure = {Reason::lost, "PBS says: " + job.waiting};
        }
    } else {
        // Of a job that has moved to another server, only its own files tell more.
        job.phase = one_of(state, {"E", "M"}) ? Listed::Phase::finishing : Listed::Phase::running;
    }
    return job;
}

std::string select(const std::string& name) {
    return fmt::format("qselect -N {} -u \"$(id -un)\"", word(name));
}

class Pbs : public Scheduler {
public:
    [[nodiscard]] std::string submitter() const override { return "qsub"; }

    void check(const Asked& asked) const override {
        if (asked.last("", "-J")) {
            fail("it is a job array (-J), and a trial is one job; take that option away");
        }
        if (asked.has_any("-I -z") ||
            lower(setting(asked.values("", "-W"), "block").value_or("")).starts_with('t')) {
            fail("ztune submits the script and waits by itself; take -I, -z and -W block away");
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const Asked& asked) const override {
        return read_time(setting(asked.values("", "-l"), "walltime").value_or(""));
    }

    [[nodiscard]] std::string bound_to_time_limit(const Asked& asked) const override {
        return setting(asked.values("", "-l"), "min_walltime") ? "min_walltime" : "";
    }

    [[nodiscard]] std::string pass_to_steps(const Asked& /*asked*/,
                                            const Strings& /*names*/) const override {
        return "";
    }

    [[nodiscard]] std::string inside_job(const Strings& /*names*/) const override {
        return "zt_id=$PBS_JOBID zt_node= zt_gpus=0\nzt_preempted() { false; }\n"
               "[ ! -r \"$PBS_NODEFILE\" ] || read -r zt_node <\"$PBS_NODEFILE\"\n";
    }

    [[nodiscard]] Duration notice(const Asked& /*asked*/) const override { return {}; }

    [[nodiscard]] std::string submit(const Strings& options, const Order& order) const override {
        // qsub takes what precedes a colon for a host, and the copy may go through a shell.
        const std::string notes =
            word(order.notes_file) == order.notes_file && !contains_any(order.notes_file, ":,")
                ? order.notes_file
                : "/dev/null";
        Strings all = options;
        all.insert(all.end(), {"-N", order.name, "-j", "oe", "-o", notes, "-e", notes, "-k", "n"});
        if (order.time_limit) {
            const auto seconds = std::chrono::ceil<std::chrono::seconds>(*order.time_limit).count();
            all.insert(all.end(), {"-l", fmt::format("walltime={:02}:{:02}:{:02}", seconds / 3600,
                                                     seconds / 60 % 60, seconds % 60)});
        }
        return "qsub -f " + words(all);
    }

    [[nodiscard]] std::string dry_run(const Strings& /*options*/,
                                      const Order& /*order*/) const override {
        return "";
    }

    [[nodiscard]] std::string find(const Asked& /*asked*/, const std::string& name) const override {
        return select(name);
    }

    // A job may end between the two commands, so qdel's failure is none; `list` tells what is left.
    [[nodiscard]] std::string cancel(const Asked& /*asked*/, const std::string& name,
                                     const Strings& ids) const override {
        return fmt::format("set -f\nids=$({}) || exit\n[ -n \"$ids\" ] || exit 0\necho \"$ids\"\n"
                           "said=$(qdel $ids 2>&1) || case $said in\n"
                           "*Unauthorized* | *'No Permission'*) echo \"$said\"; exit 1 ;;\nesac",
                           ids.empty() ? select(name) : "printf '%s\\n' " + words(ids));
    }

    // The errors are printed last, so that none lands in the middle of a line.
    [[nodiscard]] std::string list(const Asked& /*asked*/, const std::string& /*study*/,
                                   const Strings& ids, bool history) const override {
        if (ids.empty()) {
            return ":";
        }
        return fmt::format(
            "ask() {{ {{ said=$(qstat -f \"$@\" {0} 2>&1 >&3); code=$?; }} 3>&1; }}\n"
            "ask {1}\ncase $said in *'{2}'*) echo {2}; ask ;; esac\n"
            "printf '\\n%s\\n' \"$said\"\nexit \"$code\"",
            words(ids), history ? "-x" : "", no_history);
    }

    [[nodiscard]] bool denies_history(std::string_view output) const override {
        return output.starts_with(no_history);
    }

    [[nodiscard]] Strings read_ids(std::string_view output) const override {
        Strings ids = split(output, "\r\n");
        std::erase_if(ids, [](const std::string& line) {
            return !is_digit(line[0]) || contains_any(line, " \t");
        });
        return ids;
    }

    [[nodiscard]] std::optional<std::vector<Listed>> read_list(const Reply& reply) const override {
        std::vector<std::pair<std::string, Attributes>> found;
        bool excused = false;
        bool failed = reply.fault.has_value();
        for (const std::string& line : split(replace_all(reply.output, "\n\t", ""), "\n")) {
            const std::size_t equals = line.find(" = ");
            if (line.starts_with("Job Id: ")) {
                found.emplace_back(trim(line.substr(line.find(':') + 1)), Attributes{});
            } else if (line.starts_with("    ") && equals != std::string::npos && !found.empty()) {
                // A variable's value may have lines of its own, which come after the real ones.
                found.back().second.try_emplace(std::string(trim(line.substr(0, equals))),
                                                line.substr(equals + 3));
            } else if (says(line, {"Unknown Job Id", "Job has finished"})) {
                excused = true;
            } else {
                failed = failed || (reply.code != 0 && line.starts_with("qstat:"));
            }
        }
        // Another program's qstat, such as Torque's, takes these options for something else.
        const bool foreign = found.empty() && !trim(reply.output).empty();
        if (failed || ((reply.code != 0 || foreign) && !excused)) {
            return std::nullopt;
        }
        std::vector<Listed> jobs;
        jobs.reserve(found.size());
        for (auto& [id, facts] : found) {
            jobs.push_back(read_job(id, facts));
        }
        return jobs;
    }

    [[nodiscard]] std::optional<Failure> read_notes(std::string_view notes) const override {
        constexpr std::string_view killed = "PBS: job killed: ";
        const std::size_t at = notes.find(killed);
        if (at == std::string_view::npos) {
            return std::nullopt;
        }
        const std::string_view rest = notes.substr(at + killed.size());
        const std::string_view cause = rest.substr(0, rest.find('\n'));
        return contains(cause, "exceeded limit")
                   ? over_limit(cause.substr(0, cause.find(' ')))
                   : Failure{Reason::lost, fmt::format("PBS killed the job: {}", cause)};
    }

    [[nodiscard]] bool delivers_notes_last() const override { return true; }

    [[nodiscard]] Fault::Kind read_refusal(std::string_view output) const override {
        if (says(output, {"Maximum number of jobs", "would exceed"})) {
            return Fault::Kind::over_quota;
        }
        if (says(output, {"pbs_iff", "No Permission", "authenticat", "credential"})) {
            return Fault::Kind::credentials;
        }
        if (says(output, {"cannot connect", "Connection refused"})) {
            return Fault::Kind::unreachable;
        }
        return says(output, {"timed out", "Communication failure", "End of File", "Premature end",
                             "Failed to recv", "Protocol failure", "Connection reset", "try again",
                             "temporarily", "Server shutting down"})
                   ? Fault::Kind::passing
                   : Fault::Kind::rejected;
    }
};

} // namespace

const Scheduler& pbs() {
    static const Pbs scheduler;
    return scheduler;
}

} // namespace ztune::batch
