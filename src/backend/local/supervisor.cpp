#include "backend/local/supervisor.hpp"

#include "backend/local/recorder.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"
#include "util/process.hpp"
#include "util/signals.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace ztune::local {
namespace {

using namespace std::chrono_literals;

/// How long what the job left behind (a `tee`, say) may take to end by itself.
constexpr auto linger = 1s;
/// How long processes get between SIGTERM and SIGKILL.
constexpr auto grace = 5s;
/// A shutdown signals every process, and the job may be the first.
constexpr auto signal_delay = 200ms;
constexpr auto timeout_interval = 500ms;
constexpr std::size_t largest_definition = std::size_t{64} << 20U;
constexpr std::size_t piece_size = std::size_t{64} << 10U;
/// For a job that prints faster than it is read. A user's pipes share a limit, so not for all.
constexpr std::size_t wide_pipe = std::size_t{1} << 20U;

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
    return spawn({words[0], words, Launch::Apart::own_group, &output});
}

std::optional<Failure> failure_of(int wait_status) {
    const std::string words = describe_exit(wait_status);
    return words.empty() ? std::nullopt : std::optional(Failure{Reason::exit_code, words});
}

/// A shell tells of a signal with an exit code above 128.
bool is_by_signal(int wait_status) {
    return WIFSIGNALED(wait_status) || WEXITSTATUS(wait_status) > 128;
}

/// A running job. Its output comes through a pipe, since a script's `> /dev/stderr` would empty a
/// file that stood in its place.
class Job {
public:
    Job(pid_t leader, File output, Recorder& log)
        : leader_(leader), output_(std::move(output)), log_(&log) {}

    JobStatus run(const JobFolder& folder, Clock::time_point start) {
        const auto over = [&] { return exit_ || log_->loss() || interruption() != 0; };
        // It is read again and again, as a later `run` may change it.
        auto timeout = folder.timeout();
        // Once its folder is deleted, nothing could collect the job or stop it.
        const auto is_wanted = [&] { return fs::exists(folder.claim()); };
        for (; !over() && is_wanted() && (!timeout || Clock::now() < start + *timeout);
             timeout = folder.timeout()) {
            const auto next = Clock::now() + timeout_interval;
            wait_until(timeout ? std::min(next, start + *timeout) : next, over);
        }
        JobStatus status;
        status.run_time = std::chrono::round<Duration>(Clock::now() - start);
        if (exit_) {
            status.failure = failure_of(*exit_);
            wait_until(Clock::now() + (is_by_signal(*exit_) ? signal_delay : 0s),
                       [] { return interruption() != 0; });
            wait_until(Clock::now() + linger, [&] { return all_ended(); });
        } else {
            status.failure = {Reason::timeout,
                              "still running after " + format_duration(timeout.value_or(0s))};
        }
        // A program that is told to stop may exit with 0, half done.
        if (interruption() != 0) {
            status.failure = {Reason::lost, "the job was stopped from outside"};
        }
        stop(SIGTERM);
        stop(SIGKILL);
        return status;
    }

private:
    [[nodiscard]] bool all_ended() const {
        return !open_ && !has_children_ && ::kill(-leader_, 0) != 0;
    }

    void stop(int signal) {
        std::vector<pid_t> told;
        wait_until(Clock::now() + grace, [&] {
            if (all_ended()) {
                return true;
            }
            // Launchers put their workers in sessions of their own, so orphans are told too.
            std::vector<pid_t> targets = child_processes();
            std::erase_if(targets, [&](pid_t child) { return ::getpgid(child) == leader_; });
            targets.push_back(-leader_);
            for (const pid_t target : targets) {
                if (!has(told, target)) {
                    ::kill(target, signal);
                    told.push_back(target);
                }
            }
            return false;
        });
    }

    template <typename Test> void wait_until(Clock::time_point deadline, Test done) {
        for (reap(); !done() && Clock::now() < deadline; reap()) {
            const auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
            if (sleep_until_signal(
                    std::min<Duration>(left, exit_ || log_->is_behind() ? 20ms : 1min),
                    open_ ? output_.descriptor() : -1)) {
                const std::string bytes = output_.read(piece_size);
                open_ = !bytes.empty();
                if (bytes.size() == piece_size && !std::exchange(widened_, true)) {
                    output_.widen_pipe(wide_pipe);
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
            exit_ = child == leader_ ? status : exit_;
        }
        has_children_ = child == 0;
    }

    pid_t leader_;
    File output_;
    Recorder* log_;
    bool open_ = true;
    bool widened_ = false;
    bool has_children_ = true;
    std::optional<int> exit_;
};

void enter(const File& folder) {
    if (::fchdir(folder.descriptor()) != 0) {
        fail_on_file("enter", "the job's folder");
    }
}

JobStatus run_job(const File& home, const File& claim, Recorder& log) {
    const JobFolder folder(".");
    const Json job = Json::parse(read_file(folder.definition(), largest_definition));
    set_current_time(JobFolder::time_by(job).value_or(current_time()));
    auto [from_job, to_log] = File::pipe();
    if (claim.try_lock_inheritably()) {
        ::fcntl(claim.descriptor(), F_SETFD, 0);
    }
    const Time started = current_time();
    const auto start = Clock::now();
    const pid_t leader = start_job(job, File(std::move(to_log)));
    try {
        enter(home);
        claim.write(JobFolder::start_record(leader, started));
    } catch (const std::runtime_error&) {
        ::kill(-leader, SIGKILL);
        throw;
    }
    return Job(leader, std::move(from_job), log).run(folder, start);
}

} // namespace

void supervise(const std::filesystem::path& folder) {
    close_inherited_descriptors();
    catch_signals();
    adopt_orphans();
    // The job's folder is held open and not named again, so it can be moved while the job runs.
    const File home(folder, O_RDONLY);
    enter(home);
    const JobFolder job(".");
    const File lock(job.lock(), O_RDWR | O_CREAT);
    if (!lock.try_lock()) {
        return;
    }
    Recorder recorder(File(job.log(), O_WRONLY | O_CREAT | O_APPEND, File::owner_only), lock);
    const auto claim = File::try_open(job.claim(), O_RDWR | O_CREAT | O_EXCL);
    if (!claim) {
        return;
    }
    JobStatus status;
    try {
        status = run_job(home, *claim, recorder);
    } catch (const Unavailable& error) {
        status.failure = {Reason::lost, error.what()};
    } catch (const std::runtime_error& error) {
        status.failure = {Reason::cannot_start, error.what()};
    }
    enter(home);
    recorder.finish(job, status);
}

} // namespace ztune::local
