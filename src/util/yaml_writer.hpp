#pragma once

#include "util/json.hpp"

namespace ztune {

/// Formats a value as block-style YAML, as kubectl does. YAML 1.1 and 1.2 read the same values from
/// the result, and it contains no control characters.
std::string to_yaml(const Json& json);

} // namespace ztune
