#pragma once

#include "util/strings.hpp"

namespace ztune {

/// Returns the lines that differ, each prefixed with `- ` or `+ `. Context lines are prefixed with
/// two spaces. They are the parents of a changed line by indentation, and an option just before it.
Strings context_diff(std::string_view before, std::string_view after);

} // namespace ztune
