#pragma once

#include "metrics/literal_finder.hpp"
#include "metrics/simple_pattern.hpp"

namespace ztune {

/// Plain words of which every match of a pattern has one.
struct RequiredLiterals {
    LiteralFinder words;
    /// The bytes that a match can have before that word.
    ByteSet prefix_bytes;
    /// The word comes after the number.
    bool follows_number = false;

    /// The first place from `from` on where a match can start, if the first word is at `word`.
    [[nodiscard]] std::size_t earliest_start(std::string_view text, std::size_t from,
                                             std::size_t word) const {
        while (word > from && prefix_bytes.has(text[word - 1])) {
            --word;
        }
        return word;
    }
};

/// What a pattern's text tells of all its matches, so that most of a log need not be matched. None
/// of it depends on the numbers in a line, so it holds for near misses too.
struct RegexPrefilter {
    /// At least one, the longest words first. Where nothing is known, its word is empty.
    std::vector<RequiredLiterals> literals;
    /// What stands right before and after the number, white space aside, in lower case. It is
    /// `\n` for the line's start or end.
    std::string before;
    std::string after;
    /// With one, the first clue is its prefix.
    std::optional<SimplePattern> simple;
};

/// Of a spec's regex that compiles, and has its number in `group`. Rare syntax leaves it blank.
RegexPrefilter build_prefilter(const std::string& regex, std::size_t group);

} // namespace ztune
