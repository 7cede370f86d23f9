#pragma once

#include <string>

namespace ztune {

/// Returns this machine's name.
std::string host_name();

} // namespace ztune
