#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// Returns whether the byte continues a UTF-8 character rather than starting one.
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

/// Returns the length of the first UTF-8 character of `text`, or 0 if that character is invalid.
/// The length exceeds `text.size()` if the character is incomplete.
std::size_t utf8_length(std::string_view text);

/// Replaces each invalid byte with U+FFFD.
std::string valid_utf8(std::string_view text);

/// Returns `text` as one line that is safe on a terminal, with control characters escaped.
std::string printable(std::string_view text);

/// Returns a printable line of at most about `limit` bytes, with its secrets masked.
std::string excerpt(std::string_view text, std::size_t limit = 160);

/// Returns how many terminal columns a `printable` text takes. A wide character takes two columns,
/// and a combining character takes none.
int display_width(std::string_view text);

/// Shortens `text` to fit, and appends `mark` if it was cut. The result is empty if nothing fits.
std::string truncate_to_width(std::string_view text, int columns, std::string_view mark);

/// Replaces each non-ASCII character with `?`.
std::string ascii_only(std::string_view text);

/// Normalises a keyword for comparison: it folds case and width, and drops a final full stop.
std::string normalize_keyword(std::string_view text);

/// Converts a UTF-8 or UTF-16 file, with or without a BOM, to UTF-8 with `\n` line endings.
std::string decode_text_file(std::string_view bytes);

} // namespace ztune
