#pragma once

#include "platform/cloud/job_schema.hpp"
#include "platform/factory.hpp"
#include "platform/preflight.hpp"
#include "platform/source_job.hpp"

namespace ztune::cloud {

/// A job's description as YAML or JSON. Throws `Error`.
Json parse_description(std::string_view text, const std::string& file);

/// What the program calls one of `Dialect::settings_of`.
std::string setting_name(const std::string& pointer);

BaseJob load_base_job(const CloudSettings& settings);
SourceJob read_source_job(const CloudSettings& settings, bool with_logs);
JobTemplate make_job_template(const Spec& spec, const BaseJob& base);

/// None of the services can try a job without running it, so this shows only that they answer.
PreflightResult preflight(const CloudSettings& settings, const BaseJob& base, const JobRef& job);

} // namespace ztune::cloud
