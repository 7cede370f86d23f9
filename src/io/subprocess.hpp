#pragma once

#include "io/process.hpp"
#include "util/non_copyable.hpp"
#include "util/time.hpp"

namespace ztune {

/// Runs a program and collects its output without blocking. The destructor kills the program.
class Subprocess : NonCopyable {
public:
    struct Result {
        std::string output;
        /// Why the program failed, or empty if it succeeded.
        std::string failure;
        /// The end of the program's stderr, unless it inherited this process's stderr.
        std::string errors = {}; // NOLINT(readability-redundant-member-init)
    };

    /// Throws `Error` if the program cannot be run.
    Subprocess(SpawnOptions options, Duration time_limit, std::size_t output_limit);
    ~Subprocess();

    /// Reads new output. Returns the result, once, when the program has ended or exceeded a limit.
    std::optional<Result> poll();

private:
    Result result(std::string failure);

    std::optional<File> pipe_;
    std::optional<File> error_pipe_;
    pid_t pid_ = 0;
    bool own_group_;
    Clock::time_point started_ = Clock::now();
    Duration time_limit_;
    std::size_t output_limit_;
    std::string output_;
    std::string errors_;
};

} // namespace ztune
