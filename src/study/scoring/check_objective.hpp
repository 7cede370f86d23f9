#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// A log to test a spec's objective and metrics on.
struct SampleLog {
    std::string stream;
    /// The log's path, or empty if the log is in `text`.
    std::filesystem::path file;
    std::string text;
};

/// Adds to `result` what the objective and metrics read in a job's logs, which are in rank order. A
/// missing reading is only an error if `job_succeeded`, because otherwise it may still be printed.
void check_objective(const Spec& spec, const Trial& trial, const std::vector<SampleLog>& logs,
                     bool job_succeeded, PreflightResult& result);

} // namespace ztune
