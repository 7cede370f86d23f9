#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud {

/// Converts a snapshot to a status. `job.backend_state` comes from the previous status, and `now`
/// is the service's time.
JobStatus to_job_status(const Spec& spec, const JobRef& job, const JobSnapshot& snapshot, Time now);

/// Returns whether a restart by the service would make a result wrong. Only a log's last reading is
/// sure to be the same as in a job that ran once.
bool needs_one_attempt(const Spec& spec);

/// Returns the status of a job that was deleted or no longer responds.
JobStatus lost_job_status(const JobRef& job, const std::string& reason);

/// Extracts the exit code, or an out-of-memory failure, from the service's error message.
Failure parse_crash(const std::string& message);

/// Returns the failure of a job that someone else cancelled.
Failure external_cancel_failure();
Failure time_limit_failure(const std::string& field);

/// These return the number of GPUs in one machine of a type, or 0 for an unknown type.
int aws_gpu_count(const std::string& type);
int azure_gpu_count(const std::string& size);

} // namespace ztune::cloud
