#include "util/unicode.hpp"

#include "util/masking.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

#include <cstdint>

namespace ztune {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

unsigned byte_at(std::string_view text, std::size_t at) {
    return static_cast<unsigned char>(text[at]);
}

void append_utf8(std::string& out, std::uint32_t code) {
    if (code < 0x80) {
        out += static_cast<char>(code);
        return;
    }
    const unsigned trailing = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    out += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
    for (unsigned i = trailing; i > 0; --i) {
        out += static_cast<char>(0x80U | ((code >> (6 * (i - 1))) & 0x3FU));
    }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) {
        const std::size_t high = big_endian ? 0 : 1;
        return (byte_at(bytes, at + high) << 8U) | byte_at(bytes, at + 1 - high);
    };
    std::string out;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        std::uint32_t code = unit(at);
        if (code >= 0xD800 && code < 0xDC00 && at + 3 < bytes.size()) {
            at += 2;
            code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
        }
        append_utf8(out, code);
    }
    return out;
}

} // namespace

std::size_t utf8_length(std::string_view text) {
    const unsigned lead = byte_at(text, 0);
    if (lead < 0x80) {
        return 1;
    }
    if (lead < 0xC2 || lead > 0xF4) {
        return 0;
    }
    const std::size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
    unsigned low = 0x80;
    unsigned high = 0xBF;
    if (lead == 0xE0 || lead == 0xF0) {
        low = lead == 0xE0 ? 0xA0 : 0x90;
    } else if (lead == 0xED || lead == 0xF4) {
        high = lead == 0xED ? 0x9F : 0x8F;
    }
    for (std::size_t i = 1; i < std::min(length, text.size()); ++i) {
        if (byte_at(text, i) < low || byte_at(text, i) > high) {
            return 0;
        }
        low = 0x80;
        high = 0xBF;
    }
    return length;
}

std::string valid_utf8(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        const bool valid = length != 0 && length <= text.size();
        out += valid ? text.substr(0, length) : replacement_character;
        text.remove_prefix(valid ? length : 1);
    }
    return out;
}

std::string printable(std::string_view text) {
    const std::string valid = valid_utf8(text);
    std::string out;
    for (std::size_t i = 0; i < valid.size(); ++i) {
        const unsigned byte = byte_at(valid, i);
        if (byte == '\n' || byte == '\t') {
            out += byte == '\n' ? "\\n" : "\\t";
        } else if (byte < 0x20 || byte == 0x7F) {
            out += fmt::format("\\x{:02x}", byte);
        } else if (byte == 0xC2 && byte_at(valid, i + 1) < 0xA0) {
            out += fmt::format("\\u{:04x}", byte_at(valid, ++i));
        } else if (const unsigned code = byte == 0xE2
                                             ? 0x2000 | ((byte_at(valid, i + 1) & 0x3FU) << 6U) |
                                                   (byte_at(valid, i + 2) & 0x3FU)
                                             : 0;
                   (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069)) {
            // These would show the rest of the line in another order.
            out += fmt::format("\\u{:04x}", code);
            i += 2;
        } else {
            out += valid[i];
        }
    }
    return out;
}

std::string excerpt(std::string_view text, std::size_t limit) {
    // A secret that the limit would cut is masked while it is whole.
    constexpr std::size_t longest_secret = 4096;
    const bool is_cut = text.size() > limit && text.size() - limit > longest_secret;
    const std::string masked =
        masker().mask(is_cut ? text.substr(0, limit + longest_secret) : text);
    text = masked;
    if (text.size() <= limit) {
        return printable(text) + (is_cut ? "..." : "");
    }
    while (limit > 0 && is_utf8_continuation(text[limit])) {
        --limit;
    }
    return printable(text.substr(0, limit)) + "...";
}

std::string normalize_keyword(std::string_view text) {
    std::string word;
    while (!text.empty()) {
        // U+FF01 to U+FF5E are the full-width forms of ASCII.
        const bool wide =
            (text.starts_with("\xEF\xBC") || text.starts_with("\xEF\xBD")) && text.size() > 2;
        word += wide ? static_cast<char>((text[1] == '\xBC' ? 0x20U : 0x60U) +
                                         (static_cast<unsigned char>(text[2]) & 0x3FU))
                     : text[0];
        text.remove_prefix(wide ? 3 : 1);
    }
    word = lower(trim(word));
    return word.ends_with('.') ? word.substr(0, word.size() - 1) : word;
}

std::string decode_text_file(std::string_view bytes) {
    std::string text(bytes);
    if (bytes.size() >= 2) {
        const bool big_endian = bytes.starts_with("\xFE\xFF") || bytes[0] == '\0';
        if (big_endian || bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') {
            text = from_utf16(bytes, big_endian);
        }
    }
    while (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace ztune
