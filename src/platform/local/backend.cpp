#include "io/log.hpp"
#include "io/process.hpp"
#include "io/signals.hpp"
#include "platform/local/job_folder.hpp"
#include "platform/local/platform.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ztune::local {
namespace {

using namespace std::chrono_literals;

/// A supervisor's exit wakes ztune at once, unless an earlier ztune process started the supervisor.
constexpr Duration poll_interval = 50ms;
constexpr std::size_t log_chunk_size = std::size_t{256} << 10U;

class LocalBackend : public Backend {
public:
    LocalBackend(fs::path folder, fs::path program, std::optional<Duration> timeout)
        : folder_(std::move(folder)), program_(std::move(program)), timeout_(timeout) {}

    void submit(const JobRef& job, const Submission& submission) override {
        const JobFolder folder = folder_of(job);
        make_directories(folder.path());
        folder.set_timeout(timeout_);
        folder.set_database(job.origin);
        for (const auto& [name, text] : submission.files) {
            make_directories(folder.files_dir());
            write_atomically(folder.files_dir() / name, text, File::owner_only);
        }
        Json record = submission.job;
        record.member("env").member(job_marker_variable) = folder.marker();
        record.member(JobFolder::boot_time_key) = JobFolder::boot_time();
        write_atomically(folder.definition_file(), record.dump(), File::owner_only);
        log_verbose(fmt::format("trial {}: starting the local job {}", job.trial, job.name));
        const pid_t supervisor =
            spawn({program_.string(),
                   {"trial-supervisor", std::string(supervise_command), folder.path().string()},
                   SpawnOptions::Detach::new_session});
        children_.insert(supervisor);
        begin_request(job, Request::Kind::submit).supervisor = supervisor;
    }

    void find(const JobRef& job) override {
        if (const JobFolder folder = folder_of(job); fs::exists(folder.claim_file())) {
            events_.push_back({job.name, Accepted{folder.path().string()}});
        } else {
            events_.push_back({job.name, NotFound{}});
        }
    }

    void watch(const JobRef& job, const Cursors& cursors) override {
        if (const JobFolder folder = folder_of(job); folder.supervisor_pid()) {
            folder.set_timeout(timeout_);
            folder.set_database(job.origin);
        }
        begin_request(job, Request::Kind::watch).offset = cursor_offset(cursors);
    }

    void refresh(const JobRef& /*job*/) override {} // Every status is up to date.

    void collect(const JobRef& job, const Cursors& cursors) override {
        begin_request(job, Request::Kind::collect).offset = cursor_offset(cursors);
    }

    void cancel(const JobRef& job) override { stop(job, Request::Kind::cancel); }
    void remove(const JobRef& job) override { stop(job, Request::Kind::remove); }

    std::vector<Event> wait(Duration longest) override {
        const auto until_due =
            std::chrono::ceil<Duration>(polled_at_ + poll_interval - Clock::now());
        poll_requests(until_due <= 0s);
        if (events_.empty() && longest > 0s) {
            sleep_until_signal(std::min(longest, until_due));
            poll_requests(true);
        }
        return std::exchange(events_, {});
    }

private:
    struct Request {
        enum class Kind : std::uint8_t { submit, watch, collect, cancel, remove };

        Kind kind = Kind::submit;
        JobFolder folder;
        pid_t supervisor = 0;
        std::uint64_t offset = 0;
        /// The request is new, or more of the job's log is ready to read.
        bool poll_now = true;
        std::optional<Clock::time_point> disk_full_since;
    };

    /// Returns the job's folder. The job's id is the folder's original path, which is used if the
    /// database was moved without the folder.
    [[nodiscard]] JobFolder folder_of(const JobRef& job) const {
        const fs::path original = job.id;
        const bool left_behind = !fs::exists(folder_ / job.name) && original.is_absolute() &&
                                 original.filename() == job.name &&
                                 fs::exists(JobFolder(original).claim_file());
        return JobFolder(left_behind ? original : folder_ / job.name);
    }

    Request& begin_request(const JobRef& job, Request::Kind kind) {
        return requests_.insert_or_assign(job.name, Request{kind, folder_of(job), 0, 0, true, {}})
            .first->second;
    }

    void stop(const JobRef& job, Request::Kind kind) {
        const JobFolder& folder = begin_request(job, kind).folder;
        if (const auto supervisor = folder.supervisor_pid(); supervisor > 0) {
            ::kill(supervisor.value_or(0), SIGTERM);
        } else if (const auto failure = folder.status().failure;
                   failure && failure->reason == FailureReason::lost) {
            kill_orphans(folder);
        }
    }

    /// Kills the processes of a job whose supervisor has died. Launchers put their workers in
    /// separate sessions, so those can be found only by the marker variable.
    static void kill_orphans(const JobFolder& folder) {
        if (const auto group = folder.orphaned_group()) {
            ::kill(-*group, SIGKILL);
        }
        // If the folder was moved away, only the job's name can be matched.
        const std::string marker =
            fs::exists(folder.path()) ? folder.marker() : folder.path().filename().string() + ":";
        for (const pid_t process :
             processes_with_env(fmt::format("{}={}", job_marker_variable, marker))) {
            ::kill(process, SIGKILL);
        }
    }

    /// Throws `Unavailable` if the disk stays full. A supervisor takes a moment to see free space.
    void check_disk_space(Request& request) const {
        if (!request.folder.waits_for_disk_space()) {
            request.disk_full_since.reset();
        } else if (!request.disk_full_since) {
            request.disk_full_since = Clock::now();
        } else if (Clock::now() - *request.disk_full_since > 1s) {
            throw Unavailable(fmt::format("cannot write a job's log in {}: the disk is full",
                                          display_path(folder_)));
        }
    }

    void poll_requests(bool poll_all) {
        if (poll_all) {
            polled_at_ = Clock::now();
            std::erase_if(children_,
                          [](pid_t child) { return ::waitpid(child, nullptr, WNOHANG) != 0; });
        }
        for (auto entry = requests_.begin(); entry != requests_.end();) {
            auto& [name, request] = *entry;
            const bool due = std::exchange(request.poll_now, false) || poll_all;
            entry =
                due && advance_request(name, request) ? requests_.erase(entry) : std::next(entry);
        }
    }

    /// Returns true once the request has its final answer.
    bool advance_request(const std::string& name, Request& request) {
        const JobFolder& folder = request.folder;
        switch (request.kind) {
        case Request::Kind::submit:
            check_disk_space(request);
            return advance_submit(name, request);
        case Request::Kind::watch: {
            check_disk_space(request);
            read_log(name, request);
            JobStatus status = folder.status();
            status.streams.at(0).node = host_;
            events_.push_back({name, std::move(status)});
            return false;
        }
        case Request::Kind::collect:
            if (read_log(name, request)) {
                return false;
            }
            events_.push_back(
                {name, Collected{fs::exists(folder.log_file()) ? Strings{} : Strings{""}, {}}});
            return true;
        case Request::Kind::cancel:
        case Request::Kind::remove:
            break;
        }
        if (folder.supervisor_pid()) {
            return false;
        }
        if (request.kind == Request::Kind::remove) {
            folder.erase();
        }
        events_.push_back({name, Done{}});
        return true;
    }

    bool advance_submit(const std::string& name, const Request& request) {
        const JobFolder& folder = request.folder;
        const JobStatus status = folder.status();
        if (status.failure && status.failure->reason == FailureReason::cannot_start) {
            folder.erase();
            events_.push_back({name, Fault{Fault::Kind::rejected, status.failure->message}});
        } else if (status.phase != JobStatus::Phase::queued) {
            events_.push_back({name, Accepted{folder.path().string()}});
        } else if (!children_.contains(request.supervisor) && !folder.supervisor_pid()) {
            events_.push_back(
                {name, Fault{Fault::Kind::transient, "the supervisor did not start"}});
        } else {
            return false;
        }
        return true;
    }

    /// Reports the next part of the log. Returns whether there may be more to read.
    bool read_log(const std::string& name, Request& request) {
        const auto log = File::try_open(request.folder.log_file(), O_RDONLY);
        if (!log || log->size() <= request.offset) {
            return false;
        }
        log->seek(request.offset);
        std::string bytes =
            log->read(std::min<std::uint64_t>(log_chunk_size, log->size() - request.offset));
        request.poll_now = bytes.size() == log_chunk_size;
        request.offset += bytes.size();
        events_.push_back({name, LogBytes{"", std::move(bytes), std::to_string(request.offset)}});
        return request.poll_now;
    }

    fs::path folder_;
    fs::path program_;
    std::optional<Duration> timeout_;
    std::string host_ = host_name();
    Clock::time_point polled_at_;
    std::map<std::string, Request> requests_;
    std::set<pid_t> children_;
    std::vector<Event> events_;
};

} // namespace

std::unique_ptr<Backend> LocalPlatform::open_backend(const Spec& spec, const BaseJob& /*base*/,
                                                     const std::string& /*study_id*/,
                                                     const fs::path& jobs_folder) const {
    return std::make_unique<LocalBackend>(jobs_folder, current_executable(), spec.timeout);
}

} // namespace ztune::local
