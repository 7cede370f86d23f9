#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::sagemaker {

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

/// Returns `StoppingCondition.MaxRuntimeInSeconds`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// `job` is a response to `DescribeTrainingJob`, and `now` is the service's time.
JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials, Time now);

/// Returns whether a `ResourceLimitExceeded` message shows that waiting would not help.
bool exceeds_total_quota(const std::string& message);

/// Restores tabs, carriage returns, backspaces and escapes, which are logged in octal, like `#011`.
std::string unescape_log_message(std::string_view message);

/// Returns one rank's log streams, one for each attempt, oldest first.
Strings streams_for_rank(const Strings& streams, const std::string& job, std::int64_t rank);

} // namespace ztune::cloud::sagemaker
