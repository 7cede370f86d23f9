#pragma once

#include "util/regex.hpp"

#include <string>

namespace ztune {

constexpr std::string_view number_placeholder = "{number}";

/// A spec's regex, ready to match.
struct Pattern {
    Regex regex;
    /// The group that holds the number.
    std::size_t group = 1;
    /// It has `{number}`, but the number is taken from a group before it.
    bool ignores_placeholder = false;
};

/// Expands `{number}` and compiles. Throws `Error` for a bad regex or one with no group.
Pattern compile_pattern(const std::string& text);

} // namespace ztune
