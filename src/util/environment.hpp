#pragma once

#include <map>
#include <string>

namespace ztune {

/// Returns this process's environment variables.
std::map<std::string, std::string> environment_variables();

/// Returns the value of an environment variable, or an empty string if it is not set.
std::string getenv_or_empty(const char* name);

} // namespace ztune
