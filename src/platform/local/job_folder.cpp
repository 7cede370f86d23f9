#include "platform/local/job_folder.hpp"

#include "util/error.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace ztune::local {
namespace {

/// Returns null if the record is missing, or was left incomplete by a crash of the machine.
Json read_record(const fs::path& path, std::size_t max_size = std::size_t{1} << 16U) {
    const auto file = File::try_open(path, O_RDONLY);
    try {
        return file ? Json::parse(file->read(std::min<std::uint64_t>(max_size, file->size())))
                    : Json();
    } catch (const Error&) {
        return {};
    }
}

std::optional<Duration> to_duration(const Json& json) {
    const auto count = json.integer();
    return count ? std::optional(Duration(*count)) : std::nullopt;
}

std::optional<Time> modification_time(const fs::path& path) {
    struct stat info{};
    return ::stat(path.c_str(), &info) == 0
               ? std::optional(Time(std::chrono::seconds(info.st_mtime + 1)) +
                               (current_time() - wall_time()))
               : std::nullopt;
}

/// Returns a time that is the same in every process and unaffected by changes to the system clock.
Duration steady_time() {
    return std::chrono::floor<Duration>(Clock::now().time_since_epoch());
}

} // namespace

std::string JobFolder::marker() const {
    struct stat info{};
    ::stat(path_.c_str(), &info);
    return fmt::format("{}:{}", path_.filename().string(), info.st_ino);
}

void JobFolder::erase() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    fs::remove(path_.parent_path(), ignored);
}

bool JobFolder::is_owned_by_user() const {
    struct stat info{};
    return ::stat(path_.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == ::geteuid();
}

// The path is stored relative to the folder, so that both can be moved together.
fs::path JobFolder::database() const {
    constexpr std::size_t max_path_size = 8192;
    const auto file = File::try_open(path_ / "origin", O_RDONLY);
    return file ? (path_ / file->read(max_path_size)).lexically_normal() : fs::path();
}

void JobFolder::set_database(const fs::path& database) const {
    if (!database.empty() && database != this->database()) {
        write_atomically(path_ / "origin", database.lexically_relative(path_).string());
    }
}

std::string JobFolder::variable(std::string_view name) const {
    return read_record(definition_file(), max_definition_size)["env"][name].text();
}

std::optional<Duration> JobFolder::timeout() const {
    return to_duration(read_record(path_ / "timeout.json"));
}

void JobFolder::set_timeout(std::optional<Duration> limit) const {
    if (limit != timeout()) {
        write_atomically(path_ / "timeout.json", limit ? std::to_string(limit->count()) : "null");
    }
}

std::optional<pid_t> JobFolder::supervisor_pid() const {
    const auto file = File::try_open(lock_file(), O_RDONLY);
    return file ? file->lock_holder() : std::nullopt;
}

bool JobFolder::waits_for_disk_space() const {
    const auto file = File::try_open(lock_file(), O_RDONLY);
    return file && file->lock_holder(full_disk_byte);
}

std::optional<pid_t> JobFolder::orphaned_group() const {
    const auto file = File::try_open(claim_file(), O_RDWR);
    const auto group = read_record(claim_file())["group"].integer();
    if (!file || !group || *group <= 1 || supervisor_pid() || file->try_lock_inheritably()) {
        return std::nullopt;
    }
    return static_cast<pid_t>(*group);
}

Json JobFolder::boot_time() {
    const Time now = current_time();
    return std::int64_t{(now - time_since_boot()).time_since_epoch().count()};
}

std::optional<Time> JobFolder::time_from_definition(const Json& definition) {
    const auto boot = to_duration(definition[boot_time_key]);
    return boot ? std::optional(Time(*boot) + time_since_boot()) : std::nullopt;
}

std::optional<Time> JobFolder::submitter_time() const {
    return supervisor_pid()
               ? time_from_definition(read_record(definition_file(), max_definition_size))
               : std::nullopt;
}

std::string JobFolder::start_record(pid_t group, Time started) {
    return Json::object({{"group", group},
                         {"started", format_time(started)},
                         {"clock", std::int64_t{steady_time().count()}}})
        .dump();
}

void JobFolder::record_end(const JobStatus& status) const {
    Json record = Json::object({{"finished", format_time(status.finished.value_or(Time()))}});
    if (status.run_time) {
        record.member("microseconds") = std::int64_t{status.run_time->count()};
    }
    if (status.failure) {
        record.member("reason") = name_of(status.failure->reason);
        record.member("message") = status.failure->message;
    }
    write_atomically(end_file(), record.dump());
}

JobStatus JobFolder::status() const {
    // With the reads in this order, a supervisor that starts or ends meanwhile never seems dead.
    const bool claimed = fs::exists(claim_file());
    const bool supervised = supervisor_pid().has_value();
    const Json record = read_record(end_file());
    const Json start = read_record(claim_file());

    JobStatus status;
    status.started = parse_time(start["started"].text());
    status.streams.emplace_back().first_rank = true;
    if (!record.is_null()) {
        status.phase = JobStatus::Phase::ended;
        status.finished = parse_time(record["finished"].text());
        status.run_time = to_duration(record["microseconds"]);
        if (const auto reason = parse_reason(record["reason"].text())) {
            status.failure = {*reason, record["message"].text()};
        }
    } else if ((claimed && !supervised) || !fs::exists(path_)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::lost,
                          claimed ? "the job's supervisor was killed, or the machine "
                                    "restarted, before the job ended"
                                  : "the job's folder is gone: " + path_.string()};
        status.finished = status.started ? modification_time(log_file()) : std::nullopt;
    } else if (status.started) {
        status.phase = JobStatus::Phase::running;
        // The program itself must be alive, since the supervisor can outlive it by a second while
        // it waits for leftover processes.
        const Duration now = steady_time();
        const auto began = to_duration(start["clock"]);
        if (const auto leader = static_cast<pid_t>(start["group"].integer().value_or(0));
            began && leader > 1 && (::kill(leader, 0) == 0 || errno == EPERM)) {
            status.elapsed = now - *began;
        }
    }
    return status;
}

} // namespace ztune::local
