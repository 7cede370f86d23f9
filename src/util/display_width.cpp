#include "util/display_width.hpp"

#include "util/unicode.hpp"

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace ztune {
namespace {

/// The process's own locale stays "C", so that numbers are read and written alike everywhere.
locale_t utf8_locale() {
    for (const char* const name : {"C.UTF-8", "en_US.UTF-8", ""}) {
        if (const locale_t found = ::newlocale(LC_CTYPE_MASK, name, nullptr)) {
            return found;
        }
    }
    return nullptr;
}

/// Takes the first character off `text`, and says how wide it is. An unknown one counts as wide.
int consume_character(std::string_view& text) {
    const std::size_t length = std::clamp<std::size_t>(utf8_length(text), 1, text.size());
    unsigned code = static_cast<unsigned char>(text[0]) & (0x7FU >> length);
    for (const char byte : text.substr(1, length - 1)) {
        code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    text.remove_prefix(length);
    if (length == 1) {
        return 1;
    }
    static const locale_t utf8 = utf8_locale();
    const locale_t before = ::uselocale(utf8);
    const int width = ::wcwidth(static_cast<wchar_t>(code));
    ::uselocale(before);
    return width < 0 ? 2 : width;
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
    int room = columns - display_width(mark);
    for (std::string_view rest = text; !rest.empty() && (room -= consume_character(rest)) >= 0;) {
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
