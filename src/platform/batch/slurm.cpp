// The `Scheduler` for Slurm.
#include "platform/batch/slurm_parser.hpp"

#include <set>

namespace ztune::batch {
namespace {

/// If the user has set these variables, they could hide jobs or make a command block.
constexpr std::string_view unset_defaults_script =
    "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_FORMAT "
    "SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_FULL SCANCEL_INTERACTIVE SCANCEL_PARTITION SCANCEL_QOS "
    "SCANCEL_NAME SCANCEL_STATE SCANCEL_WCKEY SBATCH_WAIT SBATCH_ARRAY_INX\n";

/// `zt_ids CLUSTER COMMAND...` runs a command and adds the cluster to the job id in each line.
/// `zt_on CLUSTER COMMAND...` also restricts the command to the user's jobs on that cluster. It
/// omits `-M` for the local cluster, because that option needs an accounting database.
constexpr std::string_view helper_functions_script = R"sh(zt_ids() {
  zt_suffix=${1:+;$1}; shift
  zt_lines=$("$@")
  zt_status=$?
  printf '%s\n' "$zt_lines" | LC_ALL=C sed 's/^\([0-9][0-9]*\) *\(|.*\)\{0,1\}$/\1'"$zt_suffix"'\2/'
  return "$zt_status"
}
zt_on() (
  unset SLURM_CLUSTERS
  zt_there=${1:-$zt_cluster} zt_command=$2; shift 2
  if [ "$zt_there" = "$zt_cluster" ]; then zt_ids "$zt_there" "$zt_command" -u "$(id -u)" "$@"; exit; fi
  zt_ids "$zt_there" "$zt_command" -u "$(id -u)" -M "$zt_there" "$@" && exit
  zt_status=$?
  echo "the job was sent to the cluster $zt_there, and Slurm's commands here reach ${zt_cluster:-none}" >&2
  exit "$zt_status"
)
)sh";

constexpr const char* job_destination = "\"$zt_where\"";

/// Returns whether `text` is a list of cluster names, which needs no quoting. An unfilled template
/// in the base job is not such a list.
bool is_cluster_list(std::string_view text) {
    return !text.empty() &&
           std::ranges::all_of(text, [](char c) { return is_name_char(c) || is_any(c, ".,-"); });
}

/// Returns the cluster in an id, or empty. For a job found by name, it may be a list or `all`.
std::string cluster_of(const std::string& id) {
    return id.substr(std::min(job_number(id).size() + 1, id.size()));
}

/// Returns the clusters of these ids as shell words, using `fallback` for an id without one.
std::set<std::string> clusters_of(const Strings& ids, const std::string& fallback) {
    std::set<std::string> clusters;
    for (const std::string& id : ids) {
        const std::string cluster = cluster_of(id);
        clusters.insert(cluster.empty() ? fallback : shell_word(cluster));
    }
    return clusters;
}

std::string find_on_cluster_script(const std::string& cluster, const std::string& job) {
    return fmt::format("zt_on {} squeue -h -a -t all -n {} -o %i", cluster, shell_word(job));
}

std::string sbatch_command(const std::string& mode, Strings options, const SubmitOptions& extra) {
    // In a file's name `%` starts a pattern, unless the name has a backslash, which is dropped.
    const std::string output =
        contains(extra.output_file, "\\") ? "/dev/null" : replace_all(extra.output_file, "%", "%%");
    options.insert(options.end(), {"--job-name=" + extra.name, "--output=" + output,
                                   "--error=" + output, "--open-mode=append"});
    if (extra.time_limit) {
        options.push_back(fmt::format(
            "--time={}", std::chrono::ceil<std::chrono::minutes>(*extra.time_limit).count()));
    }
    return fmt::format("sbatch {} {}", mode, shell_words(options));
}

class SlurmScheduler : public Scheduler {
public:
    [[nodiscard]] std::string submit_program() const override { return "sbatch"; }

    void check_options(const JobOptions& options) const override {
        if (options.last_value("--array", "-a") || options.has_any("--ar --arr --arra")) {
            fail("it is a job array (--array), but a trial must be one job; remove that option");
        }
        if (options.has_any("hetjob packjob :")) {
            fail("it is a heterogeneous job, but a trial must be one job");
        }
        if (options.has_any("--wait -W --wrap --test-only")) {
            fail(
                "ztune submits the script and waits for it; remove --wait, --wrap and --test-only");
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const JobOptions& options) const override {
        return slurm_parser::parse_time_limit(options.last_value("--time", "-t").value_or(""));
    }

    [[nodiscard]] std::string time_dependent_option(const JobOptions& options) const override {
        if (options.has_any("--signal")) {
            return "--signal";
        }
        return options.has_any("--time-min") ? "--time-min" : "";
    }

    // srun inherits sbatch's --export option.
    [[nodiscard]] std::string export_to_steps_script(const JobOptions& options,
                                                     const Strings& names) const override {
        Strings exported = split(options.last_value("--export").value_or("ALL"), ",");
        const std::size_t count = exported.size();
        std::erase_if(exported, [&](const std::string& entry) {
            return in_word_list(upper(entry), "NONE NIL") ||
                   has(names, entry.substr(0, entry.find('=')));
        });
        const bool all = std::ranges::count(exported, "ALL", upper) > 0;
        if (names.empty() || (all && exported.size() == count)) {
            return "";
        }
        std::ranges::copy(all ? Strings{} : names, std::back_inserter(exported));
        return fmt::format("export SLURM_EXPORT_ENV={}\n", shell_word(join(exported, ",")));
    }

    // During a preemption's GraceTime only the steps are signalled, so the job may still end as
    // COMPLETED. SBATCH_EXPORT can filter variables like --export, and only the job can detect
    // that.
    [[nodiscard]] std::string supervisor_setup_script(const JobOptions& /*options*/,
                                                      const Strings& names) const override {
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
                                                   shell_word(join(names, ",")));
    }

    // The signal may come up to a minute early.
    [[nodiscard]] Duration signal_lead_time(const JobOptions& options) const override {
        const auto signal = options.last_value("--signal");
        if (!signal) {
            return {};
        }
        const std::size_t at = signal->find('@');
        return std::chrono::seconds(
            60 + (at == std::string::npos ? 60 : parse_count(signal->substr(at + 1))));
    }

    // Login hosts of several clusters often share a file system, and so a study. Every id therefore
    // names its cluster, and `zt_cluster` is the one that this host's commands reach.
    [[nodiscard]] std::string setup_script() const override {
        return R"sh([ -n "${zt_cluster-}" ] ||
zt_cluster=$(unset SLURM_CLUSTERS; scontrol show config | sed -n 's/^ClusterName *= *//p'))sh";
    }

    // The command line overrides the environment, which overrides the directives.
    [[nodiscard]] std::string destination(const JobOptions& options) const override {
        const auto named_in = [](const JobOptions& words) {
            const std::string clusters =
                words.last_value("--clusters --cluster", "-M").value_or("");
            return is_cluster_list(clusters) ? clusters : "";
        };
        if (const std::string option = named_in(options.without_directives()); !option.empty()) {
            return option;
        }
        const std::string directive = named_in(options);
        return fmt::format("\"${{SLURM_CLUSTERS:-${{SBATCH_CLUSTERS:-{}}}}}\"",
                           directive.empty() ? "$zt_cluster" : directive);
    }

    [[nodiscard]] std::string submit_script(const Strings& options,
                                            const SubmitOptions& extra) const override {
        return fmt::format(R"({}{}zt_ids "$zt_cluster" {} "$1")", unset_defaults_script,
                           helper_functions_script, sbatch_command("--parsable", options, extra));
    }

    [[nodiscard]] std::string dry_run_script(const Strings& options,
                                             const SubmitOptions& extra) const override {
        return std::string(unset_defaults_script) + sbatch_command("--test-only", options, extra);
    }

    [[nodiscard]] std::string find_script(const std::string& job) const override {
        return fmt::format("{}{}{}", unset_defaults_script, helper_functions_script,
                           find_on_cluster_script(job_destination, job));
    }

    [[nodiscard]] std::string cancel_script(const std::string& job, const Strings& live,
                                            const Strings& known) const override {
        Strings commands;
        // Job numbers are unique only within a cluster, so a job that may be on several clusters is
        // cancelled by name.
        Strings ambiguous = live.empty() ? known : Strings{};
        for (const std::string& id : live) {
            if (const std::string cluster = cluster_of(id);
                cluster == "all" || contains(cluster, ",")) {
                ambiguous.push_back(id);
            } else {
                commands.push_back(fmt::format("zt_on {} scancel {}", shell_word(cluster),
                                               shell_word(job_number(id))));
            }
        }
        ambiguous.insert(ambiguous.end(), live.empty() && known.empty() ? 1 : 0, "");
        for (const std::string& cluster : clusters_of(ambiguous, job_destination)) {
            commands.push_back(fmt::format("zt_on {} scancel -n {}", cluster, shell_word(job)));
            commands.push_back(find_on_cluster_script(cluster, job));
        }
        return fmt::format("{}{}{}", unset_defaults_script, helper_functions_script,
                           join(commands, " &&\n"));
    }

    [[nodiscard]] std::string list_script(const JobOptions& options, const std::string& study_id,
                                          const Strings& ids, bool /*history*/) const override {
        std::string commands = ":";
        for (const std::string& cluster : clusters_of(ids, destination(options))) {
            commands += fmt::format(" && zt_on {} squeue -h -a -t all -O {}", cluster,
                                    shell_word(slurm_parser::squeue_columns));
        }
        return fmt::format("{}{}jobs=$({}) || exit\nprintf '%s\\n' \"$jobs\" | grep -F -e {}\n"
                           "[ $? -le 1 ]",
                           unset_defaults_script, helper_functions_script, commands,
                           shell_word(study_id));
    }

    [[nodiscard]] Strings parse_ids(std::string_view output) const override {
        Strings ids;
        for (const std::string& line : split(output, "\n")) {
            const std::string id(trim(line));
            const std::string_view number = std::string_view(id).substr(0, id.find(';'));
            if (is_digits(number)) {
                ids.emplace_back(is_cluster_list(cluster_of(id)) ? id : number);
            }
        }
        return ids;
    }

    [[nodiscard]] std::optional<std::vector<QueueEntry>>
    parse_queue(const ShellResult& reply) const override {
        return slurm_parser::parse_queue(reply);
    }

    [[nodiscard]] std::optional<Failure>
    parse_output_failure(std::string_view output) const override {
        return slurm_parser::parse_output_failure(output);
    }

    [[nodiscard]] bool writes_output_at_end() const override { return false; }

    [[nodiscard]] bool fails_job_on_oom() const override { return true; }

    [[nodiscard]] Fault::Kind classify_error(std::string_view output) const override {
        if (contains_any_phrase(output,
                                {"MaxSubmitJob", "GrpSubmitJob", "MaxJobCount", "job queue full",
                                 "temporarily unable to accept job", "partition not available"})) {
            return Fault::Kind::over_quota;
        }
        if (contains_any_phrase(output, {"authentication", "munge", "credential"})) {
            return Fault::Kind::credentials;
        }
        if (contains_any_phrase(output,
                                {"Unable to contact", "Connection refused", "connect failure"})) {
            return Fault::Kind::unreachable;
        }
        return contains_any_phrase(output, {"timed out", "Zero Bytes", "temporarily", "try again",
                                            "standby mode", "Communication", "Connection reset",
                                            "Transport endpoint", "Unexpected message", "I/O error",
                                            "receive failure", "send failure"})
                   ? Fault::Kind::transient
                   : Fault::Kind::rejected;
    }
};

} // namespace

const Scheduler& slurm_scheduler() {
    static const SlurmScheduler scheduler;
    return scheduler;
}

} // namespace ztune::batch
