#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// Whether the byte carries on a UTF-8 character, rather than starts one.
constexpr bool is_utf8_continuation(char c) {
    return (static_cast<unsigned char>(c) & 0xC0U) == 0x80;
}

struct Character {
    char32_t code = 0;
    /// The number of bytes that encode the character.
    std::size_t length = 0;
};

/// Decodes the first character of a non-empty text. An invalid byte gives U+FFFD with length 1.
Character first_character(std::string_view text);

/// The length of the UTF-8 character that `text` starts with: 0 if it is invalid, and more than
/// `text.size()` if it is valid so far but cut short.
std::size_t utf8_length(std::string_view text);

/// `text` with U+FFFD in place of each invalid byte.
std::string valid_utf8(std::string_view text);

/// One line that is safe on a terminal: control characters are spelled out.
std::string printable(std::string_view text);

/// A printable line of at most about `limit` bytes, with its secrets masked.
std::string excerpt(std::string_view text, std::size_t limit = 160);

/// A word from a fixed set as it was meant, whatever its letter case, width or full stop.
std::string normalize_keyword(std::string_view text);

/// A text file's bytes as UTF-8 with `\n` line ends, whatever its BOM, UTF-16 or CRLF.
std::string decode_text_file(std::string_view bytes);

} // namespace ztune
