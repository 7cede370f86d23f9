#pragma once

#include "metrics/simd.hpp"

#include <algorithm>
#include <string>
#include <string_view>

namespace ztune {

/// The first place at or after `at` where a UTF-8 character starts, or the text's end.
std::size_t character_start(std::string_view text, std::size_t at);

/// Where the line that holds `at` starts.
inline std::size_t line_start(std::string_view text, std::size_t at) {
    for (; at >= block_size; at -= block_size) {
        if (const unsigned ends = sign_mask(load_block(&text[at - block_size]) == '\n');
            ends != 0) {
            return at - block_size + static_cast<std::size_t>(std::bit_width(ends));
        }
    }
    return text.substr(0, at).rfind('\n') + 1;
}

/// Where it ends: at its `\n`, or with the text.
inline std::size_t line_end(std::string_view text, std::size_t at) {
    return std::min(text.find('\n', at), text.size());
}

/// Where the line after the one that holds `at` starts, or the text's end.
std::size_t next_line(std::string_view text, std::size_t at);

/// The part of the line around `at`, fit for a message.
std::string line_excerpt(std::string_view text, std::size_t at);

/// Frees what a text that waits for more holds far beyond its size.
void shrink_buffer(std::string& text);

} // namespace ztune
