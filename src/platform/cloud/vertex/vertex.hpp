#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::vertex {

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

/// Returns `jobSpec.scheduling.timeout`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// `job` is a CustomJob.
JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials);

/// Returns the Cloud Logging filter that selects a fetch's entries.
std::string log_filter(const LogFetch& fetch, std::optional<Time> from);
/// Adds a page's entries to the reader. Returns false if the remaining entries are not needed.
bool read_entries(const Json& page, LogEntryReader& reader);

} // namespace ztune::cloud::vertex
