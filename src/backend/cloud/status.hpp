#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud {

/// What the study makes of a sighting. `job.witness` is that of the last status, and `now` is by
/// the service's clock.
JobStatus status_of(const Spec& spec, const JobRef& job, const Sighting& seen, Time now);

/// Whether a result would be wrong if the service restarted its job. Only the last reading of a log
/// is sure to be the same as in a job that ran once.
bool needs_one_attempt(const Spec& spec);

/// A job that has ended without the service's help.
JobStatus lost_job(const JobRef& job, const std::string& why);

/// Why a program failed, from the service's words.
Failure crash_in(const std::string& words);

/// Someone else has cancelled the job.
Failure cancelled_outside();
Failure over_own_limit(const std::string& field);

} // namespace ztune::cloud
