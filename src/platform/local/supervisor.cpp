
#include "io/process.hpp"
#include "io/signals.hpp"
#include "platform/local/job_folder.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace ztune::local {
namespace {

using namespace std::chrono_literals;

/// How long what the job left behind (a `tee`, say) may take to end by itself.
constexpr auto linger_timeout = 1s;
/// How long processes get between SIGTERM and SIGKILL.
constexpr auto kill_grace_period = 5s;
/// A shutdown signals every process, and the job may be the first.
constexpr auto signal_delay = 200ms;
constexpr auto timeout_poll_interval = 500ms;
constexpr std::size_t max_buffered_size = std::size_t{64} << 20U;
constexpr std::size_t pipe_chunk_size = std::size_t{64} << 10U;
/// For a job that prints faster than it is read. A user's pipes share a limit, so not for all.
constexpr std::size_t large_pipe_size = std::size_t{1} << 20U;

pid_t start_job(const Json& job, const File& output) {
    const std::string& workdir = job["workdir"].text();
    if (::chdir(workdir.c_str()) != 0) {
        fail_on_file("enter the folder", workdir);
    }
    ::setenv("PWD", workdir.c_str(), 1);
    for (const auto& [name, value] : job["env"].members()) {
        if (value.is_string()) {
            ::setenv(name.c_str(), value.text().c_str(), 1);
        } else {
            ::unsetenv(name.c_str());
        }
    }
    const Json& command = job["command"];
    const Strings words =
        command.is_string() ? Strings{"/bin/sh", "-c", command.text()} : command.texts();
    if (words.empty()) {
        fail("the command is empty");
    }
    return spawn({words[0], words, SpawnOptions::Detach::new_group, &output});
}

std::optional<Failure> exit_failure(int wait_status) {
    const std::string words = describe_exit(wait_status);
    return words.empty() ? std::nullopt : std::optional(Failure{FailureReason::exit_code, words});
}

/// A shell tells of a signal with an exit code above 128.
bool ended_by_signal(int wait_status) {
    return WIFSIGNALED(wait_status) || WEXITSTATUS(wait_status) > 128;
}

/// Writes a job's log and its end for the supervisor. What a full disk does not take waits in
/// memory, since holding the job up would change its time.
class OutputRecorder {
public:
    /// The supervisor's `lock` must outlive this.
    OutputRecorder(File log, const File& lock) : log_(std::move(log)), lock_(&lock) {}

    /// With no bytes, it only tries again what waits.
    void write(std::string_view bytes);
    [[nodiscard]] bool has_buffered_data() const { return !buffer_.empty(); }
    /// Set once a part of the log is gone for good.
    [[nodiscard]] const std::optional<Failure>& write_failure() const { return write_failure_; }

    /// Records the end once the whole log is written. It waits for room until it is interrupted.
    void finish(const JobFolder& folder, JobStatus status);

private:
    File log_;
    const File* lock_;
    std::string buffer_;
    std::optional<Failure> write_failure_;
};

void OutputRecorder::write(std::string_view bytes) {
    if (write_failure_) {
        return;
    }
    const bool was_behind = has_buffered_data();
    try {
        while (has_buffered_data()) {
            buffer_.erase(0, log_.write_some(buffer_));
        }
        while (!bytes.empty()) {
            bytes.remove_prefix(log_.write_some(bytes));
        }
    } catch (const std::runtime_error& error) {
        buffer_ += bytes;
        if (dynamic_cast<const Unavailable*>(&error) == nullptr ||
            buffer_.size() > max_buffered_size) {
            write_failure_ = {FailureReason::lost, error.what()};
            buffer_.clear();
        }
    }
    if (has_buffered_data()) {
        std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
    } else if (was_behind) {
        lock_->unlock(JobFolder::full_disk_byte);
    }
}

void OutputRecorder::finish(const JobFolder& folder, JobStatus status) {
    status.finished = current_time();
    // With its folder gone, nobody will ask.
    for (; fs::exists(folder.claim_file()); sleep_until_signal(std::chrono::milliseconds(100))) {
        write("");
        status.failure = write_failure_ ? write_failure_ : status.failure;
        try {
            if (!has_buffered_data()) {
                folder.record_end(status);
                return;
            }
        } catch (const Unavailable&) {
            std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
        }
        if (received_stop_signal() != 0) {
            return;
        }
    }
}

/// A running job. Its output comes through a pipe, since a script's `> /dev/stderr` would empty a
/// file that stood in its place.
class SupervisedJob {
public:
    SupervisedJob(pid_t leader, File output, OutputRecorder& log)
        : leader_(leader), output_(std::move(output)), log_(&log) {}

    JobStatus run(const JobFolder& folder, Clock::time_point start) {
        const auto should_stop = [&] {
            return wait_status_ || log_->write_failure() || received_stop_signal() != 0;
        };
        // It is read again and again, as a later `run` may change it.
        auto timeout = folder.timeout();
        // Once its folder is deleted, nothing could collect the job or stop it.
        const auto folder_exists = [&] { return fs::exists(folder.claim_file()); };
        for (; !should_stop() && folder_exists() && (!timeout || Clock::now() < start + *timeout);
             timeout = folder.timeout()) {
            const auto next = Clock::now() + timeout_poll_interval;
            wait_until(timeout ? std::min(next, start + *timeout) : next, should_stop);
        }
        JobStatus status;
        status.run_time = std::chrono::round<Duration>(Clock::now() - start);
        if (wait_status_) {
            status.failure = exit_failure(*wait_status_);
            wait_until(Clock::now() + (ended_by_signal(*wait_status_) ? signal_delay : 0s),
                       [] { return received_stop_signal() != 0; });
            wait_until(Clock::now() + linger_timeout, [&] { return all_ended(); });
        } else {
            status.failure = {FailureReason::timeout,
                              "still running after " + format_duration(timeout.value_or(0s))};
        }
        // A program that is told to stop may exit with 0, half done.
        if (received_stop_signal() != 0) {
            status.failure = {FailureReason::lost, "the job was stopped from outside"};
        }
        signal_and_wait(SIGTERM);
        signal_and_wait(SIGKILL);
        return status;
    }

private:
    [[nodiscard]] bool all_ended() const {
        return !output_open_ && !has_children_ && ::kill(-leader_, 0) != 0;
    }

    void signal_and_wait(int signal) {
        std::vector<pid_t> signalled;
        wait_until(Clock::now() + kill_grace_period, [&] {
            if (all_ended()) {
                return true;
            }
            // Launchers put their workers in sessions of their own, so orphans are told too.
            std::vector<pid_t> targets = child_processes();
            std::erase_if(targets, [&](pid_t child) { return ::getpgid(child) == leader_; });
            targets.push_back(-leader_);
            for (const pid_t target : targets) {
                if (!has(signalled, target)) {
                    ::kill(target, signal);
                    signalled.push_back(target);
                }
            }
            return false;
        });
    }

    template <typename Test> void wait_until(Clock::time_point deadline, Test done) {
        for (reap(); !done() && Clock::now() < deadline; reap()) {
            const auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
            if (sleep_until_signal(
                    std::min<Duration>(left,
                                       wait_status_ || log_->has_buffered_data() ? 20ms : 1min),
                    output_open_ ? output_.descriptor() : -1)) {
                const std::string bytes = output_.read(pipe_chunk_size);
                output_open_ = !bytes.empty();
                if (bytes.size() == pipe_chunk_size && !std::exchange(pipe_enlarged_, true)) {
                    output_.set_pipe_size(large_pipe_size);
                }
                log_->write(bytes);
            } else {
                log_->write("");
            }
        }
    }

    void reap() {
        int status = 0;
        pid_t child = 0;
        while ((child = ::waitpid(-1, &status, WNOHANG)) > 0) {
            wait_status_ = child == leader_ ? status : wait_status_;
        }
        has_children_ = child == 0;
    }

    pid_t leader_;
    File output_;
    OutputRecorder* log_;
    bool output_open_ = true;
    bool pipe_enlarged_ = false;
    bool has_children_ = true;
    std::optional<int> wait_status_;
};

void change_directory(const File& folder) {
    if (::fchdir(folder.descriptor()) != 0) {
        fail_on_file("enter", "the job's folder");
    }
}

JobStatus run_job(const File& directory, const File& claim, OutputRecorder& log) {
    const JobFolder folder(".");
    const Json job =
        Json::parse(read_file(folder.definition_file(), JobFolder::max_definition_size));
    set_current_time(JobFolder::time_from_definition(job).value_or(current_time()));
    auto [from_job, to_log] = File::pipe();
    if (claim.try_lock_inheritably()) {
        ::fcntl(claim.descriptor(), F_SETFD, 0);
    }
    const Time started = current_time();
    const auto start = Clock::now();
    const pid_t leader = start_job(job, File(std::move(to_log)));
    try {
        change_directory(directory);
        claim.write(JobFolder::start_record(leader, started));
    } catch (const std::runtime_error&) {
        ::kill(-leader, SIGKILL);
        throw;
    }
    return SupervisedJob(leader, std::move(from_job), log).run(folder, start);
}

void supervise(const fs::path& folder) {
    close_inherited_descriptors();
    catch_signals();
    become_subreaper();
    // The job's folder is held open and not named again, so it can be moved while the job runs.
    const File directory(folder, O_RDONLY);
    change_directory(directory);
    const JobFolder job(".");
    const File lock(job.lock_file(), O_RDWR | O_CREAT);
    if (!lock.try_lock()) {
        return;
    }
    OutputRecorder recorder(File(job.log_file(), O_WRONLY | O_CREAT | O_APPEND, File::owner_only),
                            lock);
    const auto claim = File::try_open(job.claim_file(), O_RDWR | O_CREAT | O_EXCL);
    if (!claim) {
        return;
    }
    JobStatus status;
    try {
        status = run_job(directory, *claim, recorder);
    } catch (const Unavailable& error) {
        status.failure = {FailureReason::lost, error.what()};
    } catch (const std::runtime_error& error) {
        status.failure = {FailureReason::cannot_start, error.what()};
    }
    change_directory(directory);
    recorder.finish(job, status);
}

} // namespace

bool run_supervisor(std::span<char*> arguments) {
    if (arguments.size() != 3 || arguments[1] != supervise_command) {
        return false;
    }
    supervise(arguments[2]);
    return true;
}

} // namespace ztune::local
