#pragma once

#include <map>
#include <string>

namespace ztune {

/// Returns this process's environment variables.
std::map<std::string, std::string> environment_variables();

} // namespace ztune
