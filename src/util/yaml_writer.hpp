#pragma once

#include "util/json.hpp"

namespace ztune {

/// In block style, as kubectl prints it, and such that YAML 1.1 and 1.2 read the same values. It
/// holds no control character.
std::string to_yaml(const Json& json);

} // namespace ztune
