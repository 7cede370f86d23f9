#pragma once

#include "platform/registry.hpp"
#include "study/retry_request.hpp"
#include "study/setup.hpp"

namespace ztune {

namespace exit_code {
constexpr int success = 0;
constexpr int no_success = 1;
constexpr int bad_input = 2;
constexpr int expectation_failed = 3;
constexpr int paused = 4;
/// Plus the signal's number.
constexpr int interrupted = 128;
} // namespace exit_code

/// The command line. Each command reads the options that it has.
struct Options {
    std::string database = "study.db";
    std::string study;
    std::string spec;
    CliOverrides overrides;
    RetryRequest retry;
    /// `stop` ends the jobs of a lost database, and no others.
    bool orphans = false;
    /// Empty for the command's default.
    std::string format;
    std::string output_file;
    Strings expectations;
    std::string log;
    InitRequest init;

    [[nodiscard]] bool writes_to_stdout() const { return one_of(output_file, {"", "-"}); }
};

// Each returns the exit code, or throws `Error` or `Unavailable`.

int init_command(const Options& options);
int check_command(const Options& options);
int run_command(const Options& options);
int resume_command(const Options& options);
int stop_command(const Options& options);
int report_command(const Options& options);
int best_command(const Options& options);
int rescore_command(const Options& options);

} // namespace ztune
