#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Returns a member that is a list of words or absent, and throws `Error` for anything else.
/// `owner` is what the error calls `parent`, and defaults to the job.
Strings string_list_at(const Json& parent, std::string_view key, std::string_view owner = {});

/// Sets a member to a list or map, or erases the member if that list or map is empty.
void set_or_erase(Json& parent, std::string_view key, Json value);

/// Returns the variables in a local or batch job's `env`, where null or false unsets a variable.
std::vector<ProcessSpec::EnvVar> read_job_env(const Json& job);
void write_job_env(const std::vector<ProcessSpec::EnvVar>& env, Json& job);

/// Splits the text after `#!` into words, without a leading `env` or `env -S`.
Strings interpreter_words(std::string_view shebang);

} // namespace ztune
