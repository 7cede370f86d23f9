#pragma once

#include "patch/job_format.hpp"
#include "spec/spec.hpp"

#include <functional>

namespace ztune {

/// What `capture_exit_status` needs to know besides the job.
struct CaptureSettings {
    /// The spec's rules, which show which program is tuned.
    const Patch* patch = nullptr;
    std::string job_name;
    /// Throws `Error` if the back end would refuse an edited job. It may be unset.
    std::function<void(const Json&)> check;
    /// The job before its templates were filled, which shows the commands that get parameters.
    const Json* base_job = nullptr;
};

/// Edits the job's scripts to report any crash of the training program that they would otherwise
/// hide. Returns whether ztune will then learn the exit status of every training program. A job
/// that hides nothing is not changed.
bool capture_exit_status(const JobFormat& format, const CaptureSettings& settings, Json& job);

} // namespace ztune
