#pragma once

#include "io/process.hpp"
#include "util/non_copyable.hpp"
#include "util/time.hpp"

namespace ztune {

/// A program that is run for what it prints, without waiting for it. It is killed with this object.
class Subprocess : NonCopyable {
public:
    struct Result {
        std::string output;
        /// Empty where it succeeded.
        std::string failure;
        /// The end of its stderr, unless it shares this process's.
        std::string errors = {}; // NOLINT(readability-redundant-member-init)
    };

    /// Throws `Error` if it cannot be run.
    Subprocess(SpawnOptions launch, Duration time_limit, std::size_t output_limit);
    ~Subprocess();

    /// Takes what it has printed. Gives a result, once, when it has ended or passed a limit.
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
