#pragma once

#include "metrics/simd.hpp"
#include "util/strings.hpp"
#include "util/unicode.hpp"

#include <algorithm>
#include <string>
#include <string_view>

namespace ztune {

/// Returns the first UTF-8 character boundary at or after `at`, or the end of the text.
inline std::size_t character_start(std::string_view text, std::size_t at) {
    while (at < text.size() && is_utf8_continuation(text[at])) {
        ++at;
    }
    return at;
}

/// Returns the start of the line that contains `at`.
inline std::size_t line_start(std::string_view text, std::size_t at) {
    for (; at >= block_size; at -= block_size) {
        if (const unsigned ends = sign_mask(load_block(&text[at - block_size]) == '\n');
            ends != 0) {
            return at - block_size + static_cast<std::size_t>(std::bit_width(ends));
        }
    }
    return text.substr(0, at).rfind('\n') + 1;
}

/// Returns the offset of the next `\n` at or after `at`, or the end of the text.
inline std::size_t line_end(std::string_view text, std::size_t at) {
    return std::min(text.find('\n', at), text.size());
}

/// Returns the start of the next line after `at`, or the end of the text.
inline std::size_t next_line(std::string_view text, std::size_t at) {
    return std::min(line_end(text, at) + 1, text.size());
}

/// Returns the part of the line around `at`, shortened for use in a message.
inline std::string line_excerpt(std::string_view text, std::size_t at) {
    constexpr std::size_t before = 80;
    const std::size_t from = character_start(text, at - std::min(at, before));
    const std::size_t begin = from + (text.substr(from, at - from).rfind('\n') + 1);
    const std::string_view rest = text.substr(begin, 3 * before);
    return excerpt(trim(rest.substr(0, rest.find('\n'))));
}

} // namespace ztune
