#include "util/subprocess.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

namespace ztune {
namespace {

constexpr std::size_t piece_size = std::size_t{64} << 10U;

bool is_readable(const File& file) {
    pollfd entry{file.descriptor(), POLLIN, 0};
    return ::poll(&entry, 1, 0) > 0;
}

} // namespace

Subprocess::Subprocess(Launch launch, Duration time_limit, std::size_t output_limit)
    : own_group_(launch.apart != Launch::Apart::no), time_limit_(time_limit),
      output_limit_(output_limit) {
    auto [from_child, to_parent] = File::pipe();
    launch.output = &to_parent;
    launch.shares_stderr = true;
    pid_ = spawn(launch);
    pipe_ = std::move(from_child);
}

Subprocess::~Subprocess() {
    if (pid_ > 0) {
        ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

std::optional<Subprocess::Result> Subprocess::poll() {
    // Its end, and not the pipe's, counts: a browser that it opened may hold the pipe for days.
    int status = 0;
    if (pid_ > 0 && ::waitpid(pid_, &status, WNOHANG) != 0) {
        pid_ = 0;
    }
    while (pipe_ && output_.size() <= output_limit_ && is_readable(*pipe_)) {
        const std::string piece = pipe_->read(piece_size);
        output_ += piece;
        if (piece.empty()) {
            pipe_.reset();
        }
    }
    if (output_.size() > output_limit_) {
        return Result{"", fmt::format("printed more than {} MiB", output_limit_ >> 20U)};
    }
    if (pid_ == 0) {
        return Result{std::move(output_), describe_exit(status)};
    }
    if (Clock::now() - started_ > time_limit_) {
        return Result{"", "still running after " + format_duration(time_limit_)};
    }
    return std::nullopt;
}

} // namespace ztune
