#include "io/signals.hpp"

#include "util/files.hpp"
#include "util/strings.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

namespace ztune {
namespace {

std::array<int, 2> wake_pipe{-1, -1};
volatile std::sig_atomic_t stop_signal = 0;
volatile std::sig_atomic_t sigint_count = 0;

extern "C" void on_signal(int number) {
    const int saved = errno;
    if (number != SIGCHLD && number != SIGPIPE) {
        stop_signal = number;
        sigint_count = sigint_count + (number == SIGINT ? 1 : 0);
    }
    wake_up();
    errno = saved;
}

extern "C" void exit_now(int number) {
    ::_exit(128 + number);
}

} // namespace

void set_signal_handler(std::initializer_list<int> numbers, void (*handler)(int)) {
    for (const int number : numbers) {
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN || !has(std::array{SIGHUP, SIGTSTP, SIGCONT}, number)) {
            action.sa_handler = handler;
            action.sa_flags = SA_RESTART;
            ::sigaction(number, &action, nullptr);
        }
    }
}

void exit_on_signals() {
    set_signal_handler({SIGINT, SIGTERM, SIGHUP}, exit_now);
    set_signal_handler({SIGXFSZ}, SIG_IGN);
    set_signal_handler({SIGCHLD}, SIG_DFL); // If ignored, children leave no exit status.
}

void catch_signals() {
    if (wake_pipe[0] >= 0) {
        return;
    }
    static const auto ends = File::pipe();
    wake_pipe = {ends.first.descriptor(), ends.second.descriptor()};
    for (const int end : wake_pipe) {
        ::fcntl(end, F_SETFL, O_NONBLOCK);
    }
    set_signal_handler({SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE}, on_signal);
    set_signal_handler({SIGXFSZ}, SIG_IGN);
}

void wake_up() {
    // A failed write does no harm, because a full pipe is already readable.
    [[maybe_unused]] const ssize_t written = ::write(wake_pipe[1], "", 1);
}

int received_stop_signal() {
    return stop_signal;
}

int interrupt_count() {
    return sigint_count;
}

int signal_descriptor() {
    return wake_pipe[0];
}

void drain_signal_descriptor() {
    std::array<char, 64> bytes{};
    while (wake_pipe[0] >= 0 && ::read(wake_pipe[0], bytes.data(), bytes.size()) > 0) {
    }
}

bool sleep_until_signal(Duration timeout, int descriptor) {
    using std::chrono::milliseconds;
    const auto wait = std::clamp(std::chrono::ceil<milliseconds>(timeout), milliseconds(0),
                                 milliseconds(std::chrono::hours(1)));
    std::array<pollfd, 2> entries{{{wake_pipe[0], POLLIN, 0}, {descriptor, POLLIN, 0}}};
    ::poll(entries.data(), entries.size(), static_cast<int>(wait.count()));
    drain_signal_descriptor();
    return entries[1].revents != 0;
}

} // namespace ztune
