#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// A log to try a spec on.
struct SampleLog {
    std::string stream;
    /// Empty where it is in `text`.
    std::filesystem::path file;
    std::string text;
};

/// Adds to `result` what the objective and metrics read in a job's logs, given in rank order.
/// Unless these are `whole`, a reading may be still to come, so the lack of one is no error.
void check_objective(const Spec& spec, const Trial& trial, const std::vector<SampleLog>& logs,
                     bool job_succeeded, PreflightResult& result);

} // namespace ztune
