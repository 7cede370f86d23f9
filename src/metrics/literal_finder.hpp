#pragma once

#include "metrics/simd.hpp"
#include "util/regex.hpp"
#include "util/strings.hpp"

namespace ztune {

/// A fast search for the positions where any of a few words may occur. It compares only the first
/// 16 bytes of each word, and ignores ASCII letter case. An empty word matches everywhere.
class LiteralFinder {
public:
    explicit LiteralFinder(const Strings& words);

    /// Returns the first match that starts within `span`, or `span.end` if there is none.
    [[nodiscard]] std::size_t find(std::string_view text, Span span) const;
    /// Returns the first match at or after `from`, or the end of the text if there is none.
    [[nodiscard]] std::size_t find(std::string_view text, std::size_t from) const {
        return find(text, {from, text.size()});
    }
    [[nodiscard]] bool matches_everywhere() const { return everywhere_; }

private:
    /// One byte of a word, repeated to fill a block.
    struct Probe {
        SimdBlock byte{};
        SimdBlock case_bit{};
        std::size_t offset = 0;
    };
    struct Word {
        explicit Word(std::string_view word);
        /// Returns a mask whose lowest set bit is the first match that starts in the block at `at`.
        /// Reads two blocks.
        [[nodiscard]] unsigned match_mask(const char* at) const;

        std::array<Probe, 3> probes;
        SimdBlock bytes{};
        SimdBlock case_bits{};
        /// A mask with one bit for each byte of the word.
        unsigned length_bits = 0;
    };

    [[nodiscard]] unsigned match_mask(const char* at) const;

    std::vector<Word> words_;
    bool everywhere_ = false;
};

} // namespace ztune
