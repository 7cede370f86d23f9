#include "io/subprocess.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>

namespace ztune {
namespace {

constexpr std::size_t pipe_chunk_size = std::size_t{64} << 10U;
constexpr std::size_t max_stderr_size = std::size_t{4} << 10U;

/// Reads what is available from a pipe, until `text` is longer than `limit`.
void drain_pipe(std::optional<File>& pipe, std::string& text, std::size_t limit) {
    while (pipe && text.size() <= limit) {
        if (pollfd entry{pipe->descriptor(), POLLIN, 0}; ::poll(&entry, 1, 0) <= 0) {
            return;
        }
        const std::string chunk = pipe->read(pipe_chunk_size);
        text += chunk;
        if (chunk.empty()) {
            pipe.reset();
        }
    }
}

} // namespace

Subprocess::Subprocess(SpawnOptions options, Duration time_limit, std::size_t output_limit)
    : own_group_(options.detach != SpawnOptions::Detach::no), time_limit_(time_limit),
      output_limit_(output_limit) {
    auto [from_child, to_parent] = File::pipe();
    options.output = &to_parent;
    std::optional<File> errors;
    if (!options.inherit_stderr) {
        auto [read_end, write_end] = File::pipe();
        error_pipe_ = std::move(read_end);
        options.errors = &errors.emplace(std::move(write_end));
    }
    pid_ = spawn(options);
    pipe_ = std::move(from_child);
}

Subprocess::~Subprocess() {
    if (pid_ > 0) {
        ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }
}

Subprocess::Result Subprocess::result(std::string failure) {
    return {std::move(output_), std::move(failure), std::move(errors_)};
}

std::optional<Subprocess::Result> Subprocess::poll() {
    // Wait for the program's exit rather than for the pipe to close, because a browser that the
    // program opened may keep the pipe open for days.
    int status = 0;
    if (pid_ > 0 && ::waitpid(pid_, &status, WNOHANG) != 0) {
        pid_ = 0;
    }
    drain_pipe(pipe_, output_, output_limit_);
    drain_pipe(error_pipe_, errors_, 4 * pipe_chunk_size);
    errors_.erase(0, errors_.size() - std::min(errors_.size(), max_stderr_size));
    if (output_.size() > output_limit_) {
        return result(fmt::format("printed more than {} MiB", output_limit_ >> 20U));
    }
    if (pid_ == 0) {
        return result(describe_exit(status));
    }
    if (Clock::now() - started_ > time_limit_) {
        return result("still running after " + format_duration(time_limit_));
    }
    return std::nullopt;
}

} // namespace ztune
