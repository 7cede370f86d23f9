#pragma once

#include "extract/finder.hpp"
#include "extract/frame.hpp"

namespace ztune {

/// Plain words of which every match of a pattern has one.
struct Clue {
    Finder words;
    /// The bytes that a match can have before that word.
    ByteSet lead;
    /// The word comes after the number.
    bool follows_number = false;

    /// The first place from `from` on where a match can start, if the first word is at `word`.
    [[nodiscard]] std::size_t start(std::string_view text, std::size_t from,
                                    std::size_t word) const {
        while (word > from && lead.has(text[word - 1])) {
            --word;
        }
        return word;
    }
};

/// What a pattern's text tells of all its matches, so that most of a log need not be matched. None
/// of it depends on the numbers in a line, so it holds for near misses too.
struct Outline {
    /// At least one, the longest words first. Where nothing is known, its word is empty.
    std::vector<Clue> clues;
    /// What stands right before and after the number, white space aside, in lower case. It is
    /// `\n` for the line's start or end.
    std::string before;
    std::string after;
    /// With one, the first clue is its prefix.
    std::optional<Frame> frame;
};

/// Of a spec's regex that compiles, and has its number in `group`. Rare syntax leaves it blank.
Outline outline_of(const std::string& regex, std::size_t group);

} // namespace ztune
