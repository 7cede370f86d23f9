#pragma once

#include "platform/cloud/job_schema.hpp"
#include "platform/cloud/settings.hpp"
#include "platform/platform.hpp"

namespace ztune::cloud {

/// A job's description as YAML or JSON. Throws `Error`.
Json parse_description(std::string_view text, const std::string& file);

/// What the program calls one of `Dialect::settings_of`.
std::string setting_name(const std::string& pointer);

SourceJob read_source_job(const CloudSettings& settings, bool with_logs);

} // namespace ztune::cloud
