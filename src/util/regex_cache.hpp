#pragma once

#include <string>
#include <string_view>

namespace ztune {

// For ztune's own patterns, each of which is compiled once. The text may be any bytes.

bool matches(const std::string& pattern, std::string_view text);
/// The group of the pattern's first match, or empty.
std::string first_capture(const std::string& pattern, std::string_view text);

} // namespace ztune
