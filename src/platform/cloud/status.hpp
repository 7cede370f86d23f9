#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud {

/// What the study makes of a sighting. `job.witness` is that of the last status, and `now` is by
/// the service's clock.
JobStatus to_job_status(const Spec& spec, const JobRef& job, const JobSnapshot& snapshot, Time now);

/// Whether a result would be wrong if the service restarted its job. Only the last reading of a log
/// is sure to be the same as in a job that ran once.
bool needs_one_attempt(const Spec& spec);

/// A job that has ended without the service's help.
JobStatus lost_job_status(const JobRef& job, const std::string& reason);

/// Why a program failed, from the service's words.
Failure parse_crash(const std::string& message);

/// Someone else has cancelled the job.
Failure external_cancel_failure();
Failure time_limit_failure(const std::string& field);

} // namespace ztune::cloud
