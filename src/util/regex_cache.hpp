#pragma once

#include <string>
#include <string_view>

namespace ztune {

// These functions are for ztune's built-in patterns, and compile each pattern only once. The text
// may contain any bytes.

bool matches(const std::string& pattern, std::string_view text);
/// Returns group 1 of the pattern's first match, or an empty string.
std::string first_capture(const std::string& pattern, std::string_view text);

} // namespace ztune
