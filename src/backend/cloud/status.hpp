#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud {

/// What the study makes of a sighting. `job.witness` is that of the last status, and `now` is by
/// the service's clock.
JobStatus status_of(const Spec& spec, const JobRef& job, const Sighting& seen, Time now);

/// A job that has ended without the service's help.
JobStatus lost_job(const JobRef& job, const std::string& why);

/// Why a program failed, from the service's words.
Failure crash_in(const std::string& words);

/// Someone else has cancelled the job.
Failure cancelled_outside();
Failure over_own_limit(const std::string& field);

} // namespace ztune::cloud
