
#include "io/process.hpp"
#include "io/signals.hpp"
#include "platform/local/job_folder.hpp"
#include "util/error.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace ztune::local {
namespace {

using namespace std::chrono_literals;

/// How long leftover processes, such as a `tee`, get to exit by themselves.
constexpr auto linger_timeout = 1s;
/// How long processes get between SIGTERM and SIGKILL.
constexpr auto kill_grace_period = 5s;
/// A shutdown signals every process, and may reach the job this long before the supervisor.
constexpr auto signal_delay = 200ms;
constexpr auto timeout_poll_interval = 500ms;
constexpr std::size_t max_buffered_size = std::size_t{64} << 20U;
constexpr std::size_t pipe_chunk_size = std::size_t{64} << 10U;
/// Only a job that fills its pipe gets this size, because all of a user's pipes share one limit.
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

/// A shell reports a signal as an exit code above 128.
bool ended_by_signal(int wait_status) {
    return WIFSIGNALED(wait_status) || WEXITSTATUS(wait_status) > 128;
}

/// Writes a job's log and end record. While the disk is full, output is buffered in memory, because
/// blocking the job would change its run time.
class OutputRecorder {
public:
    /// The supervisor's `lock` must outlive this.
    OutputRecorder(File log, const File& lock) : log_(std::move(log)), lock_(&lock) {}

    /// Appends to the log. An empty argument only retries writing the buffered output.
    void write(std::string_view bytes);
    [[nodiscard]] bool has_buffered_data() const { return !buffer_.empty(); }
    /// Returns a failure once a part of the log has been lost permanently.
    [[nodiscard]] const std::optional<Failure>& write_failure() const { return write_failure_; }

    /// Writes the end record once all of the log is written. If the disk is full, it waits for free
    /// space or a stop signal.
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
    // If the folder is deleted, nothing will read the end record.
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

/// A running job. Its output goes through a pipe, because `> /dev/stderr` in a script would
/// truncate a log file.
class SupervisedJob {
public:
    SupervisedJob(pid_t leader, File output, OutputRecorder& log)
        : leader_(leader), output_(std::move(output)), log_(&log) {}

    JobStatus run(const JobFolder& folder, Clock::time_point start) {
        const auto should_stop = [&] {
            return wait_status_ || log_->write_failure() || received_stop_signal() != 0;
        };
        // The timeout is read repeatedly, because a later `ztune run` may change it.
        auto timeout = folder.timeout();
        // A job whose folder is deleted is stopped, since ztune can no longer control it.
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
        // A program that gets a stop signal may exit with 0 before it has finished its work.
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
            // Adopted orphans are signalled too, since launchers start workers in new sessions.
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
    // The job's folder is accessed through a descriptor, so it can be moved while the job runs.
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
