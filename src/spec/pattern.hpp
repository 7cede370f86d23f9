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
    /// The spec's regex, with a speed such as `it/s` widened to take its other spellings too.
    std::string text;
    /// The group that holds the number.
    std::size_t group = 1;
    /// The group that numbers the readings.
    std::optional<std::size_t> step_group;
    /// It has `{number}`, but the number is taken from a group before it.
    bool ignores_placeholder = false;
    NumberContext context;
    /// The unit that the regex spells out after the number. The readings are in that unit.
    std::optional<Unit> unit;
};

/// Expands `{number}` and compiles. Throws `Error` for a bad regex or one with no group.
CompiledPattern compile_pattern(const std::string& text);

/// Throws `Error` if a regex that compiles would still read the wrong number or none. `key` is
/// where the spec has it.
void check_regex(const std::string& text, const std::string& key);

} // namespace ztune
