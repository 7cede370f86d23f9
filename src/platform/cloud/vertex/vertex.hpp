#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::vertex {

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

Task<AccessToken> fetch_token(ApiClient& client);

/// `jobSpec.scheduling.timeout`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// Of a CustomJob.
JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials);

/// The filter for a pass's entries in Cloud Logging.
std::string log_filter(const LogFetch& fetch, std::optional<Time> from);
/// False once the rest is not wanted.
bool read_entries(const Json& page, LogEntryReader& reader);

} // namespace ztune::cloud::vertex
