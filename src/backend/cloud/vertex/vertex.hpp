#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud::vertex {

std::unique_ptr<Service> connect(Site site, std::string study_id);

Task<Grant> sign_in(Client& client);

/// `jobSpec.scheduling.timeout`, if the job has it.
std::optional<Duration> time_limit_of(const Json& job);

/// Of a CustomJob.
Sighting sighting_of(const Json& job, const Credentials& credentials);

/// The filter for a pass's entries in Cloud Logging.
std::string log_filter(const LogPass& pass, std::optional<Time> from);
/// False once the rest is not wanted.
bool read_entries(const Json& page, EntryReader& reader);

} // namespace ztune::cloud::vertex
