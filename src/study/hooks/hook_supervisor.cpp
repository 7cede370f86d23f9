// A supervisor is two processes. The proxy represents the hook: ztune waits for it and kills it.
// The reaper is the parent of the hook and of the hook's orphans. It lives as long as any of them,
// because a hook may leave a process, such as an ssh connection, for its later calls.

#include "io/signals.hpp"
#include "study/hooks/hook.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace ztune {
namespace {

constexpr int exit_cannot_run = 127;

/// Returns the read end of a pipe that nobody writes to. The pipe closes when this process ends.
int liveness_pipe() {
    static const auto ends = File::pipe();
    return ends.first.descriptor();
}

/// `leader` is the hook's pid, or 0 if the hook has ended and its pid may have been reused.
void kill_descendants(pid_t leader) {
    if (leader != 0) {
        ::kill(-leader, SIGKILL);
    }
    // When a process ends, its children become children of this process.
    for (bool any_left = true; any_left; any_left = ::waitpid(-1, nullptr, 0) > 0) {
        for (const pid_t child : child_processes()) {
            ::kill(child, SIGKILL);
        }
    }
}

/// The hook gets this process's stdin, stdout and stderr.
pid_t start_hook(const Strings& words) {
    // `spawn` takes a `File`, so one is made to refer to stdout.
    const File output("/dev/null", O_WRONLY);
    ::dup2(STDOUT_FILENO, output.descriptor());
    ::fcntl(output.descriptor(), F_SETFD, FD_CLOEXEC);
    SpawnOptions options{words.at(0), words, SpawnOptions::Detach::new_group, &output};
    options.inherit_stdin = options.inherit_stderr = true;
    return spawn(options);
}

/// Runs the hook, and writes its wait status to `to_proxy`.
void run_hook(const Strings& words, int from_ztune, const File& to_proxy) {
    ::setpgid(0, 0);
    catch_signals();
    become_subreaper();
    const File null_device("/dev/null", O_RDWR);
    pid_t leader = start_hook(words);
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        ::dup2(null_device.descriptor(), descriptor);
    }
    for (;;) {
        drain_signal_descriptor();
        int status = 0;
        pid_t child = 0;
        while ((child = ::waitpid(-1, &status, WNOHANG)) > 0) {
            if (child == leader) {
                leader = 0;
                [[maybe_unused]] const ssize_t written =
                    ::write(to_proxy.descriptor(), &status, sizeof status);
            }
        }
        if (child < 0) {
            return;
        }
        // `poll` reports an event for a pipe whose other end is closed.
        std::array<pollfd, 3> entries{{{from_ztune, POLLIN, 0},
                                       {leader != 0 ? to_proxy.descriptor() : -1, 0, 0},
                                       {signal_descriptor(), POLLIN, 0}}};
        ::poll(entries.data(), entries.size(), -1);
        if (entries[0].revents != 0 || entries[1].revents != 0 || received_stop_signal() != 0) {
            kill_descendants(leader);
            return;
        }
    }
}

[[noreturn]] void exit_with_hook_status(const File& from_reaper) {
    int status = 0;
    if (::read(from_reaper.descriptor(), &status, sizeof status) <= 0) {
        ::_exit(exit_cannot_run);
    }
    if (WIFSIGNALED(status)) {
        const rlimit no_core{0, 0};
        ::setrlimit(RLIMIT_CORE, &no_core);
        ::kill(::getpid(), WTERMSIG(status));
    }
    ::_exit(WEXITSTATUS(status));
}

} // namespace

std::unique_ptr<Subprocess> start_supervised(SpawnOptions hook, Duration time_limit,
                                             std::size_t output_limit) {
    // Unlike the pipe's own descriptor, this copy is inherited.
    const int inherited = ::dup(liveness_pipe());
    if (inherited < 0) {
        fail_on_file("run", hook.program);
    }
    const std::unique_ptr<const int, void (*)(const int*)> closer(
        &inherited, [](const int* descriptor) { ::close(*descriptor); });
    hook.program = current_executable().string();
    hook.arguments.insert(
        hook.arguments.begin(),
        {"hook-supervisor", std::string(supervise_hook_command), std::to_string(inherited)});
    return std::make_unique<Subprocess>(std::move(hook), time_limit, output_limit);
}

void supervise_hook(const Strings& arguments) {
    const auto from_ztune = static_cast<int>(parse_integer(arguments.at(0)).value_or(-1));
    if (::fcntl(from_ztune, F_SETFD, FD_CLOEXEC) != 0) {
        fail("{} is only for ztune's own use", supervise_hook_command);
    }
    auto [read_end, write_end] = File::pipe();
    const pid_t child = ::fork();
    if (child < 0) {
        fail_on_file("run", arguments.at(1));
    }
    // Each process closes the end of the pipe that the other process uses.
    const File own_end = std::move(child > 0 ? read_end : write_end);
    {
        const File other_end = std::move(child > 0 ? write_end : read_end);
    }
    if (child > 0) {
        exit_with_hook_status(own_end);
    }
    try {
        run_hook({arguments.begin() + 1, arguments.end()}, from_ztune, own_end);
    } catch (const std::runtime_error& error) {
        fmt::print(stderr, "{}\n", error.what());
    }
    ::_exit(0);
}

} // namespace ztune
