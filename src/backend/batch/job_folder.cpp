#include "backend/batch/job_folder.hpp"

#include "backend/batch/format.hpp"
#include "backend/batch/supervisor.hpp"
#include "util/numbers.hpp"

#include <fmt/core.h>

namespace ztune::batch {
namespace {

constexpr std::string_view parent = ".ztune-jobs";

/// A shell goes on with its submit after ztune is killed, and `sending` has its pid meanwhile.
std::string unless_busy(const std::string& folder) {
    return fmt::format(R"sh(folder={}
if [ -f "$folder/sending" ] && read -r pid <"$folder/sending" && [ "$pid" != "$$" ] &&
  kill -0 "$pid" 2>/dev/null && [ -n "$(find "$folder/sending" -mmin -3)" ]; then echo {}; exit 1; fi
)sh",
                       word(folder), JobFolders::busy);
}

/// `mkdir` is decided by a file system's server, so it holds where a listing is stale.
constexpr std::string_view sealing =
    R"sh(if mkdir "$folder/claim" 2>/dev/null; then : >"$folder/claim/sealed"; fi)sh";

// Listing a folder makes an NFS client look again for the files that it has missed.
constexpr std::string_view looking = R"sh(
for folder; do
  [ -d "$folder" ] || continue
  echo "$folder exists"
  for file in claim/sealed claim/requeued resent; do
    [ ! -e "$folder/$file" ] || echo "$folder $file"
  done
  for file in claim/start end; do
    [ -f "$folder/$file" ] && read -r line <"$folder/$file" && echo "$folder $file $line"
  done
done
for folder; do shift; set -- "$@" "$folder/log"; done
wc -c -- "$@" 2>/dev/null | while read -r size file; do echo "${file%/log} log $size"; done
)sh";

/// `seconds.nanoseconds`, where a `date` without `%N` gives no fraction.
Time read_time(std::string_view text) {
    constexpr double latest = 1e11;
    const std::chrono::duration<double> seconds(
        std::clamp(leading_decimal(text).number, 0.0, latest));
    return Time(std::chrono::round<Duration>(seconds));
}

std::uint64_t read_length(std::string_view text) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(parse_integer(text).value_or(0), 0));
}

/// The words of a line: the job, what it is about, and that file's own.
void read_record(const Strings& line, Records& records) {
    const std::string& what = line[1];
    records.exists = records.exists || what == "exists";
    records.sealed = records.sealed || what == "claim/sealed";
    records.requeued = records.requeued || what == "claim/requeued";
    records.resent = records.resent || what == "resent";
    if (what == "claim/start" && line.size() > 5) {
        records.start = {line[2], line[5], read_time(line[3]), read_count(line[4])};
    } else if (what == "end" && line.size() > 5 && is_digits(line[2])) {
        records.end = {read_count(line[2]), line[3] != "0", read_time(line[4]),
                       read_length(line[5])};
    } else if (what == "log" && line.size() > 2) {
        records.log_size = read_length(line[2]);
    } else if (what == "notes") {
        records.notes =
            records.notes.value_or("") + join({line.begin() + 2, line.end()}, " ") + "\n";
    }
}

} // namespace

std::string JobFolders::path(const std::string& job) const {
    return fs::path(workdir_) / parent / job;
}

Order JobFolders::order(const std::string& job, const Submission& submission) const {
    return {job, fs::path(path(job)) / notes_file_name, submission.time_limit};
}

std::string JobFolders::script(const std::string& job, const Submission& submission) const {
    return script_text(kind_, submission.job, handover_line(job, path(job)));
}

std::string JobFolders::submit(const std::string& job, const Submission& submission) const {
    std::map<std::string, std::string> files{
        {"job.sh", script(job, submission)},
        {"supervise", supervisor_text(kind_, job, path(job), submission.job)}};
    for (const auto& [name, text] : submission.files) {
        files["files/" + name] = text;
    }
    std::string writing;
    for (const auto& [name, text] : files) {
        writing += fmt::format(" &&\n  printf %s {} >\"$folder\"/{}", word(text), word(name));
    }
    // Another study may remove the empty parent meanwhile, hence the second mkdir.
    return fmt::format(
        R"sh({0}refuse() {{ echo {2}; exit 1; }}
cd {1} || refuse
if [ -e "$folder/sent" ]; then : >"$folder/resent"; else
  {{ mkdir -p "$folder/files" 2>/dev/null || mkdir -p "$folder/files"; }} && chmod 700 "$folder"{3} &&
  : >"$folder/sent"
fi && echo "$$" >"$folder/sending" || refuse
said=$({4} "$folder/job.sh")
code=$?
[ "$code" != 0 ] || echo "$said" >>"$folder/id"
rm -f "$folder/sending"
echo "$said"
exit "$code")sh",
        unless_busy(path(job)), word(workdir_), cannot_write, writing,
        scheduler_of(kind_).submit(submission.job["options"].texts(), order(job, submission)));
}

std::string JobFolders::take_back(const std::string& job) const {
    return fmt::format("[ ! -e {} ] || exit 0\n{}", word(path(job) + "/resent"), erase(job));
}

std::string JobFolders::find(const std::string& job, const std::string& otherwise) const {
    return fmt::format(R"sh({}[ -e "$folder/sent" ] || exit 0
[ ! -s "$folder/id" ] || cat "$folder/id"
({}) || exit
[ ! -f "$folder/claim/start" ] || cut -d ' ' -f 1 "$folder/claim/start")sh",
                       unless_busy(path(job)), otherwise);
}

std::string JobFolders::seal(const std::string& job, const std::string& then) const {
    return fmt::format("{}{}\n{}", unless_busy(path(job)), sealing, then);
}

std::string JobFolders::erase(const std::string& job) const {
    return fmt::format("rm -rf {}\nrmdir {} 2>/dev/null\nexit 0", word(path(job)),
                       word(fs::path(path(job)).parent_path().string()));
}

std::string JobFolders::read_log(const std::string& job, std::uint64_t offset,
                                 std::size_t length) const {
    return fmt::format("exec 2>/dev/null <{}\ntail -c +{} | head -c {}", word(path(job) + "/log"),
                       offset + 1, length);
}

std::string JobFolders::look(const Strings& jobs, const Strings& over) const {
    return fmt::format(R"sh(date +%s.%N
cd {} || exit
cd {} 2>/dev/null || exit 0
set -- {}
for folder; do
  ls -a "$folder" "$folder/claim" >/dev/null 2>&1
  {}
  [ ! -f "$folder/scheduler" ] ||
    {{ tail -c 2000 "$folder/scheduler"; printf '\n\n'; }} | sed "s/^/$folder notes /"
done
set -- {}{})sh",
                       word(workdir_), word("./" + std::string(parent)), words(over), sealing,
                       words(jobs), looking);
}

std::map<std::string, Records> read_records(std::string_view output) {
    std::map<std::string, Records> found;
    const Time now = read_time(output);
    for (const std::string& line : split(output, "\n")) {
        if (const Strings words = split(line, " "); words.size() > 1) {
            found[words[0]].now = now;
            read_record(words, found[words[0]]);
        }
    }
    return found;
}

} // namespace ztune::batch
