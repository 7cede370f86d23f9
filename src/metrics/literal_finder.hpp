#pragma once

#include "metrics/simd.hpp"
#include "util/regex.hpp"
#include "util/strings.hpp"

namespace ztune {

/// Finds quickly where one of a few words may stand. It compares only their first 16 bytes and
/// ignores the case of ASCII letters. An empty word stands everywhere.
class LiteralFinder {
public:
    explicit LiteralFinder(const Strings& words);

    /// The first such place within `span`, or else its end. The word may reach beyond `span`.
    [[nodiscard]] std::size_t find(std::string_view text, Span span) const;
    /// The first such place from `from` on, or else the text's end.
    [[nodiscard]] std::size_t find(std::string_view text, std::size_t from) const {
        return find(text, {from, text.size()});
    }
    [[nodiscard]] bool matches_everywhere() const { return everywhere_; }

private:
    /// One byte of a word, in each place of a block.
    struct Probe {
        SimdBlock byte{};
        SimdBlock case_bit{};
        std::size_t offset = 0;
    };
    struct Word {
        explicit Word(std::string_view word);
        /// Where among the block of places from `at` on it stands. Reads two blocks.
        [[nodiscard]] unsigned match_mask(const char* at) const;

        std::array<Probe, 3> probes;
        SimdBlock bytes{};
        SimdBlock case_bits{};
        /// A bit for each byte that it has.
        unsigned length_bits = 0;
    };

    [[nodiscard]] unsigned match_mask(const char* at) const;

    std::vector<Word> words_;
    bool everywhere_ = false;
};

} // namespace ztune
