#pragma once

#include "spec/number_context.hpp"
#include "spec/units.hpp"
#include "util/regex.hpp"

#include <string>

namespace ztune {

constexpr std::string_view number_placeholder = "{number}";

/// A spec's regex, ready to match.
struct CompiledPattern {
    Regex regex;
    /// The spec's regex. A speed such as `it/s` in it is extended to match its other spellings too.
    std::string text;
    /// The group that holds the number.
    std::size_t group = 1;
    /// The group that holds the step number of each reading.
    std::optional<std::size_t> step_group;
    /// The regex has `{number}`, but the number is taken from an earlier group.
    bool ignores_placeholder = false;
    NumberContext context;
    /// The unit that the regex names after the number. The readings are converted to this unit.
    std::optional<Unit> unit;
};

/// Expands `{number}` and compiles. Throws `Error` for a bad regex or one with no group.
CompiledPattern compile_pattern(const std::string& text);

/// Throws `Error` if a regex compiles but would read the wrong number or none. `key` is the regex's
/// key in the spec.
void check_regex(const std::string& text, const std::string& key);

} // namespace ztune
