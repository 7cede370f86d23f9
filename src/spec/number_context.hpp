#pragma once

#include "util/regex.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace ztune {

/// The kind of syntax that a regex has next to its number, ignoring white space.
enum class AdjacentText : std::uint8_t {
    anything, ///< nothing, or a wildcard such as `.*`
    literal,  ///< literal text
    other,    ///< a class, a group or an optional character
};

/// Describes the parts of a regex around the group that captures its number.
struct NumberContext {
    AdjacentText before = AdjacentText::other;
    AdjacentText after = AdjacentText::other;
    /// The position of the group in the regex.
    Span source;
    /// The number of spaces before the number, if it is fixed and a literal precedes them.
    std::optional<std::size_t> spaces_before;
    /// The words that introduce the number, such as `val loss`. It may be empty.
    std::string label;
    /// The literal word after the number, such as `ms`, unless it labels the next number.
    /// `word_source` is the word's position in the regex.
    std::string word;
    Span word_source;
    /// White space precedes `word`.
    bool word_is_spaced = false;
    /// The group is not a `{number}`, but a `{number}` comes later.
    bool precedes_placeholder = false;
    /// The regex has another group, or digits outside this one.
    bool has_other_numbers = true;
};

/// `regex` must compile. Each `{number}` counts as a group.
NumberContext number_context(const std::string& regex, std::size_t group);

/// Returns the number of the first capturing group that opens after `group` has closed.
std::size_t group_after(const std::string& regex, std::size_t group);

} // namespace ztune
