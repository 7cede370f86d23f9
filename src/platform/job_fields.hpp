#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Throws `Error` unless the member is a list of words, or absent. `owner` names its parent there;
/// by default that is the job.
Strings string_list_at(const Json& parent, std::string_view key, std::string_view owner = {});

/// An empty list or map is left out.
void set_or_erase(Json& parent, std::string_view key, Json value);

/// Returns the variables in a local or batch job's `env`, where null or false unsets a variable.
std::vector<ProcessSpec::EnvVar> read_job_env(const Json& job);
void write_job_env(const std::vector<ProcessSpec::EnvVar>& env, Json& job);

/// Splits the text after `#!` into words, without a leading `env` or `env -S`.
Strings interpreter_words(std::string_view shebang);

} // namespace ztune
