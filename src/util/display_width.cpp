#include "util/display_width.hpp"

#include "util/unicode.hpp"

#include <utf8proc.h>

namespace ztune {
namespace {

/// Removes the first character from `text` and returns its width in columns.
int consume_character(std::string_view& text) {
    const auto [code, length] = first_character(text);
    text.remove_prefix(length);
    return utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
}

} // namespace

int display_width(std::string_view text) {
    int columns = 0;
    while (!text.empty()) {
        columns += consume_character(text);
    }
    return columns;
}

std::string truncate_to_width(std::string_view text, int columns, std::string_view mark) {
    if (display_width(text) <= columns) {
        return std::string(text);
    }
    std::size_t kept = 0;
    int columns_left = columns - display_width(mark);
    for (std::string_view rest = text;
         !rest.empty() && (columns_left -= consume_character(rest)) >= 0;) {
        kept = text.size() - rest.size();
    }
    return kept == 0 ? "" : std::string(text.substr(0, kept)).append(mark);
}

std::string ascii_only(std::string_view text) {
    std::string out;
    for (const char c : text) {
        if (!is_utf8_continuation(c)) {
            out += static_cast<unsigned char>(c) < 0x80 ? c : '?';
        }
    }
    return out;
}

} // namespace ztune
