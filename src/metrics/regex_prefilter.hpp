#pragma once

#include "metrics/literal_finder.hpp"
#include "metrics/simple_pattern.hpp"

namespace ztune {

/// A set of literal words. Every match of the pattern contains at least one of them.
struct RequiredLiterals {
    LiteralFinder words;
    /// The bytes that a match can contain before the word.
    ByteSet prefix_bytes;
    /// The word comes after the number.
    bool follows_number = false;

    /// Returns the earliest start of a match at or after `from`, given the first word at `word`.
    [[nodiscard]] std::size_t earliest_start(std::string_view text, std::size_t from,
                                             std::size_t word) const {
        while (word > from && prefix_bytes.has(text[word - 1])) {
            --word;
        }
        return word;
    }
};

/// Facts about every match of a regex, which let the matcher skip most of a log. They do not depend
/// on the numbers in a line, so they hold for near misses too.
struct RegexPrefilter {
    /// The sets with the longest words come first. If nothing is known, there is one empty word.
    std::vector<RequiredLiterals> literals;
    /// The literal text just before and after the number, in lower case and without white space.
    /// `\n` stands for the start or end of the line.
    std::string before;
    std::string after;
    /// If this is set, the first entry of `literals` is its prefix.
    std::optional<SimplePattern> simple;
};

/// Analyses a valid regex whose number is in `group`. Rare syntax gives a prefilter that passes all
/// text.
RegexPrefilter build_prefilter(const std::string& regex, std::size_t group);

} // namespace ztune
