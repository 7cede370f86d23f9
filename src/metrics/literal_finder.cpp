#include "metrics/literal_finder.hpp"

namespace ztune {

LiteralFinder::Word::Word(std::string_view word) {
    word = word.substr(0, block_size);
    for (std::size_t i = 0; i < word.size(); ++i) {
        const signed char case_bit = is_letter(word[i]) ? 'a' - 'A' : 0;
        case_bits[i] = case_bit;
        bytes[i] = static_cast<signed char>(word[i] | case_bit);
        length_bits |= 1U << i;
    }
    for (std::size_t i = 0; i < probes.size(); ++i) {
        const std::size_t offset = i * (word.size() - 1) / (probes.size() - 1);
        probes[i] = {SimdBlock{} + bytes[offset], SimdBlock{} + case_bits[offset], offset};
    }
}

inline unsigned LiteralFinder::Word::match_mask(const char* at) const {
    const auto probe_matches = [&](const Probe& probe) {
        return (load_block(at + probe.offset) | probe.case_bit) == probe.byte;
    };
    unsigned candidates =
        sign_mask(probe_matches(probes[0]) & probe_matches(probes[1]) & probe_matches(probes[2]));
    while (candidates != 0 &&
           (sign_mask((load_block(at + lowest_bit(candidates)) | case_bits) != bytes) &
            length_bits) != 0) {
        candidates &= candidates - 1;
    }
    return candidates;
}

LiteralFinder::LiteralFinder(const Strings& words) : everywhere_(has(words, "")) {
    for (const std::string& word : words) {
        if (!word.empty()) {
            words_.emplace_back(word);
        }
    }
}

inline unsigned LiteralFinder::match_mask(const char* at) const {
    unsigned bits = 0;
    for (const Word& word : words_) {
        bits |= word.match_mask(at);
    }
    return bits;
}

std::size_t LiteralFinder::find(std::string_view text, Span span) const {
    if (everywhere_) {
        return std::min(span.begin, span.end);
    }
    constexpr std::size_t bytes_read = 2 * block_size;
    const std::size_t safe_end =
        std::min(span.end, text.size() - std::min(text.size(), bytes_read));
    std::size_t at = span.begin;
    if (words_.size() == 1) { // This common case keeps the word in registers.
        for (const Word& word = words_[0]; at < safe_end; at += block_size) {
            if (const unsigned bits = word.match_mask(text.data() + at); bits != 0) {
                return std::min(at + lowest_bit(bits), span.end);
            }
        }
    }
    for (; at < safe_end; at += block_size) {
        if (const unsigned bits = match_mask(text.data() + at); bits != 0) {
            return std::min(at + lowest_bit(bits), span.end);
        }
    }
    for (; at < span.end; at += block_size) {
        std::array<char, bytes_read> padded{};
        text.copy(padded.data(), bytes_read, at);
        if (const unsigned bits = match_mask(padded.data()); bits != 0) {
            return std::min(at + lowest_bit(bits), span.end);
        }
    }
    return span.end;
}

} // namespace ztune
