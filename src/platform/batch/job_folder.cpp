#include "platform/batch/job_folder.hpp"

#include "platform/batch/format.hpp"

namespace ztune::batch {
namespace {

constexpr std::string_view jobs_folder_name = ".ztune-jobs";

/// Returns a script that fails while an earlier submit is still running. A shell finishes its
/// submit even if ztune is killed, and keeps its pid in the file `sending` until then.
std::string busy_guard_script(const std::string& folder) {
    return fmt::format(R"sh(zt_dir={}
if [ -f "$zt_dir/sending" ] && read -r zt_pid <"$zt_dir/sending" && [ "$zt_pid" != "$$" ] &&
  kill -0 "$zt_pid" 2>/dev/null && [ -n "$(find "$zt_dir/sending" -mmin -3)" ]; then echo {}; exit 1; fi
)sh",
                       shell_word(folder), JobFolders::busy_message);
}

/// Claims the folder so that the job can never start. The file server decides whether `mkdir`
/// succeeds, so this works even with a stale cache. `true` is used because a failed `: >FILE` would
/// end the script on a full disk.
constexpr std::string_view block_start_script =
    R"sh({ mkdir "$zt_dir/claim" && true >"$zt_dir/claim/sealed"; } 2>/dev/null)sh";

/// Returns the timeout in whole seconds, or an empty line if there is none.
std::string timeout_line(std::optional<Duration> timeout) {
    return timeout ? fmt::format("{}\n", std::chrono::ceil<std::chrono::seconds>(*timeout).count())
                   : "\n";
}

// `poll_script` lists the folders of finished jobs first, which makes an NFS client refresh its
// cache of missing files.
constexpr std::string_view print_records_script = R"sh(
for zt_dir; do
  [ -d "$zt_dir" ] || continue
  echo "$zt_dir exists"
  for file in claim/sealed claim/requeued resent; do
    [ ! -e "$zt_dir/$file" ] || echo "$zt_dir $file"
  done
  for file in claim/start claim/heartbeat end; do
    [ -f "$zt_dir/$file" ] && read -r line <"$zt_dir/$file" && echo "$zt_dir $file $line"
  done
done
for zt_dir; do shift; set -- "$@" "$zt_dir/log"; done
wc -c -- "$@" 2>/dev/null | while read -r size file; do echo "${file%/log} log $size"; done
)sh";

/// Parses `seconds.nanoseconds`. The fraction is missing if `date` does not support `%N`.
Time parse_epoch_time(std::string_view text) {
    constexpr double latest = 1e11;
    const std::chrono::duration<double> seconds(
        std::clamp(parse_decimal_prefix(text).number, 0.0, latest));
    return Time(std::chrono::round<Duration>(seconds));
}

std::uint64_t parse_length(std::string_view text) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(parse_integer(text).value_or(0), 0));
}

/// A node's clock and uptime, read at the same moment.
struct ClockSample {
    Time time;
    Duration uptime{};
};

/// A job's clock samples, by the name of their record.
using ClockSamples = std::map<std::string, ClockSample>;

void parse_clock_sample(const Strings& line, ClockSamples& samples) {
    const auto take = [&](std::string_view record, std::size_t time, std::size_t uptime) {
        if (line[1] == record && line.size() > uptime) {
            samples[line[1]] = {parse_epoch_time(line[time]),
                                parse_epoch_time(line[uptime]).time_since_epoch()};
        }
    };
    take("claim/start", 3, 6);
    take("claim/heartbeat", 2, 3);
    take("end", 4, 6);
}

/// Corrects a job's run time with the node's uptime if the node's clock disagrees with it.
void apply_uptime(const ClockSamples& samples, JobRecords& records) {
    using namespace std::chrono_literals;
    // The uptime has only hundredths of a second, so the clock is used while the two agree.
    constexpr Duration tolerance = 100ms;
    // The supervisor writes a heartbeat every five seconds.
    constexpr Duration heartbeat_validity = 6s;
    if (!records.start || !samples.contains("claim/start")) {
        return;
    }
    const ClockSample& start = samples.at("claim/start");
    if (records.end && samples.contains("end")) {
        const Duration run_time = samples.at("end").uptime - start.uptime;
        if (std::chrono::abs(records.end->time - start.time - run_time) > tolerance) {
            records.start->time = records.end->time - run_time;
        }
    } else if (!records.end) {
        const auto heartbeat = samples.find("claim/heartbeat");
        const ClockSample& last = heartbeat != samples.end() ? heartbeat->second : start;
        const Duration age = records.now - last.time;
        records.heartbeat = last.time;
        records.elapsed =
            last.uptime - start.uptime + (age > 0s && age < heartbeat_validity ? age : 0s);
    }
}

/// Parses one line of `poll_script`'s output: the job's name, the record's name, then its content.
void parse_record(const Strings& line, JobRecords& records) {
    const std::string& what = line[1];
    records.exists = records.exists || what == "exists";
    records.start_blocked = records.start_blocked || what == "claim/sealed";
    records.requeued = records.requeued || what == "claim/requeued";
    records.resubmitted = records.resubmitted || what == "resent";
    if (what == "claim/start" && line.size() > 5) {
        records.start = {line[2], line[5], parse_epoch_time(line[3]), parse_count(line[4])};
    } else if (what == "end" && line.size() > 5 && is_digits(line[2]) && is_digits(line[3])) {
        records.end = {parse_count(line[2]), static_cast<unsigned>(parse_count(line[3])),
                       parse_epoch_time(line[4]), parse_length(line[5])};
    } else if (what == "log" && line.size() > 2) {
        records.log_size = parse_length(line[2]);
    } else if (what == "notes") {
        records.scheduler_output = records.scheduler_output.value_or("") +
                                   join({line.begin() + 2, line.end()}, " ") + "\n";
    }
}

} // namespace

// A heartbeat far in the future does not count. Otherwise a node with a wrong clock would seem to
// run the job for ever.
bool JobRecords::has_recent_heartbeat() const {
    return heartbeat && std::chrono::abs(now - *heartbeat) < heartbeat_timeout;
}

std::string JobFolders::path(const std::string& job) const {
    return fs::path(root_) / jobs_folder_name / job;
}

SubmitOptions JobFolders::submit_options(const std::string& job,
                                         const Submission& submission) const {
    return {job, fs::path(path(job)) / output_file_name, submission.time_limit};
}

std::string JobFolders::job_script(const std::string& job, const Submission& submission) const {
    return script_text(kind_, submission.job, exec_supervisor_line(job, path(job)));
}

std::string JobFolders::submit_script(const JobRef& ref, const Submission& submission) const {
    const std::string& job = ref.name;
    std::map<std::string, std::string> files{
        {"origin", ref.origin},
        {"timeout", timeout_line(submission.timeout)},
        {"job.sh", job_script(job, submission)},
        {"supervise", supervisor_script(kind_, job, path(job), submission.job)}};
    for (const auto& [name, text] : submission.files) {
        files["files/" + name] = text;
    }
    std::string write_files;
    for (const auto& [name, text] : files) {
        write_files +=
            fmt::format(" &&\n  printf %s {} >\"$zt_dir\"/{}", shell_word(text), shell_word(name));
    }
    const Scheduler& scheduler = scheduler_of(kind_);
    // The files may hold secrets. The strict umask is set only in a subshell, because the job would
    // inherit it. `zt_make` is tried twice because another study may remove the empty parent
    // folder.
    return fmt::format(
        R"sh({0}zt_refuse() {{ echo {2}; exit 1; }}
zt_make() {{ mkdir -p "${{zt_dir%/*}}" && (umask 077 && mkdir -p "$zt_dir/files"); }}
zt_submit() {{
{4}
}}
zt_where={5}
cd {1} || zt_refuse
if [ -e "$zt_dir/sent" ]; then : >"$zt_dir/resent"; else
  {{ zt_make 2>/dev/null || zt_make; }} && chmod 700 "$zt_dir" && (umask 077{3} &&
  echo "$zt_where" >"$zt_dir/destination") && : >"$zt_dir/sent"
fi && echo "$$" >"$zt_dir/sending" || zt_refuse
zt_said=$(zt_submit "$zt_dir/job.sh")
zt_code=$?
[ "$zt_code" != 0 ] || echo "$zt_said" >>"$zt_dir/id"
rm -f "$zt_dir/sending"
echo "$zt_said"
exit "$zt_code")sh",
        busy_guard_script(path(job)), shell_word(workdir_), cannot_write_message, write_files,
        scheduler.submit_script(submission.job["options"].texts(), submit_options(job, submission)),
        scheduler.destination(JobOptions(kind_, submission.job)));
}

std::string JobFolders::open_script(const std::string& job, const JobOptions& base) const {
    return fmt::format(R"sh({}zt_where={}
[ ! -s "$zt_dir/destination" ] || read -r zt_where <"$zt_dir/destination"
)sh",
                       busy_guard_script(path(job)), scheduler_of(kind_).destination(base));
}

std::string JobFolders::undo_submit_script(const std::string& job) const {
    return fmt::format("[ ! -e {} ] || exit 0\n{}", shell_word(path(job) + "/resent"),
                       remove_script(job));
}

std::string JobFolders::find_script(const std::string& job, const JobOptions& base) const {
    return fmt::format(R"sh({}[ -e "$zt_dir/sent" ] || exit 0
[ ! -s "$zt_dir/id" ] || cat "$zt_dir/id"
({}) || exit
[ ! -f "$zt_dir/claim/start" ] || cut -d ' ' -f 1 "$zt_dir/claim/start")sh",
                       open_script(job, base), scheduler_of(kind_).find_script(job));
}

std::string JobFolders::cancel_script(const std::string& job, const JobOptions& base,
                                      const Strings& live, const Strings& known) const {
    return fmt::format("{}{}\n{}", open_script(job, base), block_start_script,
                       scheduler_of(kind_).cancel_script(job, live, known));
}

std::string JobFolders::set_timeout_script(const std::string& job,
                                           std::optional<Duration> timeout) const {
    return fmt::format("cd {} && printf %s {} >timeout.new && mv -f timeout.new timeout",
                       shell_word(path(job)), shell_word(timeout_line(timeout)));
}

std::string JobFolders::remove_script(const std::string& job) const {
    return fmt::format("rm -rf {}\nrmdir {} 2>/dev/null\nexit 0", shell_word(path(job)),
                       shell_word(fs::path(path(job)).parent_path().string()));
}

std::string JobFolders::read_log_script(const std::string& job, std::uint64_t offset,
                                        std::size_t length) const {
    return fmt::format("exec 2>/dev/null <{}\ntail -c +{} | head -c {}",
                       shell_word(path(job) + "/log"), offset + 1, length);
}

std::string JobFolders::poll_script(const Strings& jobs, const Strings& finished) const {
    return fmt::format(R"sh(date +%s.%N
cd {} 2>/dev/null || {{ echo {}; exit 0; }}
cd {} 2>/dev/null || exit 0
set -- {}
for zt_dir; do
  ls -a "$zt_dir" "$zt_dir/claim" >/dev/null 2>&1
  {}
  [ ! -f "$zt_dir/scheduler" ] ||
    {{ tail -c 2000 "$zt_dir/scheduler"; printf '\n\n'; }} | sed "s/^/$zt_dir notes /"
done
set -- {}{})sh",
                       shell_word(root_), no_root_message,
                       shell_word("./" + std::string(jobs_folder_name)), shell_words(finished),
                       block_start_script, shell_words(jobs), print_records_script);
}

std::map<std::string, JobRecords> parse_records(std::string_view output) {
    std::map<std::string, JobRecords> found;
    std::map<std::string, ClockSamples> samples;
    const Time now = parse_epoch_time(output);
    for (const std::string& line : split(output, "\n")) {
        if (const Strings words = split(line, " "); words.size() > 1) {
            found[words[0]].now = now;
            parse_record(words, found[words[0]]);
            parse_clock_sample(words, samples[words[0]]);
        }
    }
    for (auto& [job, records] : found) {
        apply_uptime(samples[job], records);
    }
    return found;
}

} // namespace ztune::batch
