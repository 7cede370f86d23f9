#pragma once

#include "platform/registry.hpp"
#include "study/event_loop.hpp"
#include "study/setup/retry_request.hpp"
#include "study/setup/setup.hpp"

namespace ztune {

namespace exit_code {
constexpr int success = 0;
constexpr int no_success = 1;
constexpr int bad_input = 2;
constexpr int expectation_failed = 3;
constexpr int paused = 4;
/// The signal's number is added to this code.
constexpr int interrupted = 128;
} // namespace exit_code

/// The parsed command line. Each command uses only some of these options.
struct Options {
    std::string database = "study.db";
    std::string study;
    std::string spec;
    CliOverrides overrides;
    RetryRequest retry;
    /// `stop` cancels only the jobs whose database is lost.
    bool orphans = false;
    /// The output format, or empty for the command's default.
    std::string format;
    std::string output_file;
    Strings expectations;
    std::string log;
    InitRequest init;

    [[nodiscard]] bool writes_to_stdout() const { return one_of(output_file, {"", "-"}); }
};

// Each command returns the exit code, or throws `Error` or `Unavailable`.

int init_command(const Options& options);
int check_command(const Options& options);
int run_command(const Options& options);
int resume_command(const Options& options);
int stop_command(const Options& options);
int report_command(const Options& options);
int best_command(const Options& options);
int rescore_command(const Options& options);

/// Cancels the study's jobs without saving their logs and results. `save_error` says why those
/// cannot be saved, and is logged. Throws `Unavailable` if some jobs may still be running.
void force_cancel_jobs(const std::string& save_error, const Store& store, const StudyRecord& study,
                       const Spec& spec, const InterruptCheck& interrupted);

} // namespace ztune
