#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud::sagemaker {

std::unique_ptr<Service> connect(Site site, std::string study_id);

Task<Grant> sign_in(Client& client);

/// `StoppingCondition.MaxRuntimeInSeconds`, if the job has it.
std::optional<Duration> time_limit_of(const Json& job);

/// Of what `DescribeTrainingJob` gives. `now` is by the service's clock.
Sighting sighting_of(const Json& job, const Credentials& credentials, Time now);

/// Whether the words of a `ResourceLimitExceeded` show that no wait would help.
bool never_fits(const std::string& words);

/// SageMaker spells a log's tabs, returns, backspaces and escapes as `#011` and the like.
std::string as_printed(std::string_view message);

/// Of a job's log streams, those of one rank: one for each attempt, in order.
Strings attempts_of(const Strings& streams, const std::string& job, std::int64_t rank);

} // namespace ztune::cloud::sagemaker
