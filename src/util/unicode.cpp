#include "util/unicode.hpp"

#include "util/masking.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <utf8proc.h>

#include <array>
#include <cassert>
#include <cerrno>
#include <cstdlib>
#include <memory>

namespace ztune {
namespace {

const utf8proc_uint8_t* as_utf8proc_string(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Returns the encoding that a file's first two bytes indicate, with or without a BOM.
rapidjson::UTFType detect_encoding(std::string_view bytes) {
    if (bytes.size() < 2) {
        return rapidjson::kUTF8;
    }
    // RapidJSON expects two ASCII characters, but YAML only requires one, so that one is repeated.
    const std::array start{bytes[0], bytes[1], bytes[0], bytes[1]};
    rapidjson::MemoryStream stream(start.data(), start.size());
    assert(stream.Peek4() != nullptr);
    return rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>(stream).GetType();
}

/// Converts UTF-16 to UTF-8. Bytes that are not valid UTF-16 are returned unchanged.
std::string from_utf16(std::string bytes, bool big_endian) {
    const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(
        ::iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE"), ::iconv_close);
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    // EINVAL means that only the last character is incomplete.
    if (::iconv(converter.get(), &in, &in_left, &out, &out_left) != 0 && errno != EINVAL) {
        return bytes;
    }
    return text.substr(0, text.size() - out_left);
}

/// Removes the first character from `text` and returns its width in columns.
int consume_character(std::string_view& text) {
    const auto [code, length] = first_character(text);
    text.remove_prefix(length);
    return utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
}

} // namespace

Character first_character(std::string_view text) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(as_utf8proc_string(text), std::ssize(text), &code);
    return length > 0 ? Character{static_cast<char32_t>(code), static_cast<std::size_t>(length)}
                      : Character{U'\uFFFD', 1};
}

std::size_t utf8_length(std::string_view text) {
    const std::size_t length =
        static_cast<unsigned char>(utf8proc_utf8class[*as_utf8proc_string(text)]);
    const bool valid = length > text.size()
                           ? std::ranges::all_of(text.substr(1), is_utf8_continuation)
                           : first_character(text).length == length;
    return valid ? length : 0;
}

std::string valid_utf8(std::string_view text) {
    std::string out(text.begin(),
                    std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; }));
    text.remove_prefix(out.size());
    while (!text.empty()) {
        const auto [code, length] = first_character(text);
        out += code == U'\uFFFD' ? "\uFFFD" : text.substr(0, length);
        text.remove_prefix(length);
    }
    return out;
}

std::string printable(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const auto [code, length] = first_character(text);
        // These characters would make a terminal show the rest of the line in a different order.
        const bool reorders =
            (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
        if (code == '\n' || code == '\t') {
            out += code == '\n' ? "\\n" : "\\t";
        } else if (code < 0x20 || code == 0x7F) {
            out += fmt::format("\\x{:02x}", std::uint32_t{code});
        } else if ((code >= 0x80 && code < 0xA0) || reorders) {
            out += fmt::format("\\u{:04x}", std::uint32_t{code});
        } else {
            out += code == U'\uFFFD' ? "\uFFFD" : text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return out;
}

std::string excerpt(std::string_view text, std::size_t limit) {
    // Masking comes before truncation, so that a secret that crosses the limit is still recognised.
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

std::string normalize_keyword(std::string_view text) {
    const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
        utf8proc_NFKC_Casefold(as_utf8proc_string(valid_utf8(text))), std::free);
    const std::string word(trim(reinterpret_cast<const char*>(folded.get())));
    return word.ends_with('.') ? word.substr(0, word.size() - 1) : word;
}

std::string decode_text_file(std::string_view bytes) {
    std::string text(bytes);
    if (const rapidjson::UTFType encoding = detect_encoding(bytes); encoding != rapidjson::kUTF8) {
        text = from_utf16(std::move(text), encoding == rapidjson::kUTF16BE);
    }
    while (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace ztune
