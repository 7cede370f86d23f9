#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::sagemaker {

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

Task<AccessToken> fetch_token(ApiClient& client);

/// `StoppingCondition.MaxRuntimeInSeconds`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// Of what `DescribeTrainingJob` gives. `now` is by the service's clock.
JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials, Time now);

/// Whether the words of a `ResourceLimitExceeded` show that no wait would help.
bool exceeds_total_quota(const std::string& message);

/// SageMaker spells a log's tabs, returns, backspaces and escapes as `#011` and the like.
std::string unescape_log_message(std::string_view message);

/// Of a job's log streams, those of one rank: one for each attempt, in order.
Strings streams_for_rank(const Strings& streams, const std::string& job, std::int64_t rank);

} // namespace ztune::cloud::sagemaker
