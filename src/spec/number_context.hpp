#pragma once

#include "util/regex.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace ztune {

/// What a regex has next to its number, white space aside.
enum class AdjacentText : std::uint8_t {
    anything, ///< nothing, or a wildcard such as `.*`
    literal,  ///< text that it spells out
    other,    ///< a class, a group or an optional character
};

/// What the source text of a regex says about the group that holds its number.
struct NumberContext {
    AdjacentText before = AdjacentText::other;
    AdjacentText after = AdjacentText::other;
    /// Where the regex has the group.
    Span source;
    /// How many spaces it has before the number, if that is fixed and a literal precedes them.
    std::optional<std::size_t> spaces_before;
    /// The words that introduce the number, such as `val loss`. It may be empty.
    std::string label;
    /// The word that is spelled out after the number, such as `ms`, unless it is the next number's
    /// label. `word_source` is where the regex has it.
    std::string word;
    Span word_source;
    /// White space stands before that word.
    bool word_is_spaced = false;
    /// The group is no `{number}`, and one comes later.
    bool precedes_placeholder = false;
    /// The regex has another group, or digits outside this one.
    bool has_other_numbers = true;
};

/// `regex` must compile. Each `{number}` counts as a group.
NumberContext number_context(const std::string& regex, std::size_t group);

/// The number of the first capturing group that opens after the one given has closed.
std::size_t group_after(const std::string& regex, std::size_t group);

} // namespace ztune
