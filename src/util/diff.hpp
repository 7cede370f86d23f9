#pragma once

#include "util/strings.hpp"

namespace ztune {

/// The lines that differ, after `- ` or `+ `. To show where they are, they come with the lines that
/// they are indented under, and with an option that stands just before them, after two spaces.
Strings context_diff(std::string_view before, std::string_view after);

} // namespace ztune
