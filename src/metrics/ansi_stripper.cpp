#include "metrics/ansi_stripper.hpp"

#include "metrics/simd.hpp"
#include "util/unicode.hpp"

#include <algorithm>
#include <utility>

namespace ztune {
namespace {

constexpr char escape_byte = '\x1b';
constexpr std::string_view minus_sign = "\u2212";
constexpr ByteSet cursor_moves("ABEFGHf");

/// Returns a block that is negative at each byte that is not plain ASCII text.
SimdBlock special_bytes(SimdBlock block) {
    return block | (block == '\0') | (block == '\r') | (block == escape_byte);
}

bool is_plain_ascii(std::string_view bytes) {
    constexpr std::size_t stride = 4 * block_size;
    for (; bytes.size() >= stride; bytes.remove_prefix(stride)) {
        const auto part = [&](std::size_t i) {
            return special_bytes(load_block(&bytes[i * block_size]));
        };
        if (sign_mask(part(0) | part(1) | part(2) | part(3)) != 0) {
            return false;
        }
    }
    return std::ranges::none_of(bytes, [](char c) {
        return c == '\0' || c == '\r' || c == escape_byte || static_cast<unsigned char>(c) >= 0x80;
    });
}

/// Returns a bit for each byte of the common two- and three-byte UTF-8 characters that start in the
/// block at `at`. Reads two bytes past the block.
unsigned multibyte_mask(const char* at) {
    const auto byte = [](unsigned code) { return static_cast<signed char>(code); };
    const SimdBlock first = load_block(at);
    const SimdBlock second = load_block(at + 1);
    const SimdBlock is_continuation = second < byte(0xC0);
    const SimdBlock like_minus = (first == byte(0xE2)) & (second == byte(0x88));
    const unsigned two = sign_mask((first > byte(0xC1)) & (first < byte(0xE0)) & is_continuation);
    const unsigned three =
        sign_mask((first > byte(0xE0)) & (first < byte(0xF0)) & (first != byte(0xED)) &
                  is_continuation & (load_block(at + 2) < byte(0xC0)) & ~like_minus);
    return (two * 0b11U) | (three * 0b111U);
}

} // namespace

inline bool AnsiStripper::consume_escape_byte(char c) {
    const Mode mode = std::exchange(mode_, Mode::text);
    const bool visible = c >= ' ' && c <= '~';
    switch (mode) {
    case Mode::after_return:
        if (c != '\n') {
            redraws_->push_back(out_);
        }
        return c == '\n';
    case Mode::escape:
        if (c == '[' || c == ']') {
            mode_ = c == '[' ? Mode::csi : Mode::osc;
        } else if (visible && c < '0') {
            mode_ = Mode::escape;
        }
        return visible;
    case Mode::csi:
        mode_ = visible && c < '@' ? Mode::csi : Mode::text;
        if (cursor_moves.has(c)) { // The text after a cursor movement is a redraw.
            *out_++ = '\n';
            redraws_->push_back(out_);
        }
        return visible;
    case Mode::osc:
        // An unterminated sequence must not hide the rest of the log.
        if (c == '\n' || c == '\r' || c == escape_byte) {
            return false;
        }
        mode_ = c == '\a' ? Mode::text : Mode::osc;
        return true;
    case Mode::text:
        break;
    }
    return false;
}

inline std::size_t AnsiStripper::copy_text(std::string_view bytes) {
    constexpr std::size_t bytes_read = block_size + 2;
    char* const out = out_;
    std::size_t at = 0;
    while (at + bytes_read <= bytes.size()) {
        const SimdBlock block = load_block(&bytes[at]);
        std::memcpy(out + at, &bytes[at], bytes_read);
        const unsigned special = sign_mask(special_bytes(block));
        if (special == 0) {
            at += block_size;
            continue;
        }
        const unsigned multibyte = sign_mask(block) == 0 ? 0 : multibyte_mask(&bytes[at]);
        const std::size_t length = lowest_bit((special | (~0U << block_size)) & ~multibyte);
        at += length;
        if (length < block_size) {
            break;
        }
    }
    out_ += at;
    return at;
}

inline std::size_t AnsiStripper::consume_special(std::string_view bytes) {
    const char first = bytes[0];
    if (first == '\r') {
        *out_++ = '\n';
        mode_ = Mode::after_return;
    } else if (first == escape_byte) {
        // Colour codes are by far the most common escapes, so their parameters are skipped here.
        if (bytes.starts_with("\x1b[")) {
            std::size_t at = 2;
            while (at < bytes.size() && bytes[at] >= ' ' && bytes[at] < '@') {
                ++at;
            }
            mode_ = Mode::csi;
            return at;
        }
        mode_ = Mode::escape;
    } else if (const std::size_t length = utf8_length(bytes); length > bytes.size()) {
        partial_character_ = bytes;
        return bytes.size();
    } else if (length > 0 && first != '\0') {
        const std::string_view text = bytes.starts_with(minus_sign) ? "-" : bytes.substr(0, length);
        out_ = std::ranges::copy(text, out_).out;
        return length;
    }
    return 1;
}

std::vector<const char*>& AnsiStripper::shared_redraws() {
    static std::vector<const char*> starts;
    return starts;
}

// Every byte of a log passes through this loop, so its helpers are inlined.
[[gnu::flatten]] std::string_view AnsiStripper::strip(std::string_view bytes) {
    redraws_->clear();
    if (mode_ == Mode::text && partial_character_.empty() && !starts_with_redraw_ &&
        is_plain_ascii(bytes)) {
        return bytes;
    }
    // Stripping never makes a text longer.
    static std::string stripped;
    stripped.resize(std::max(stripped.size(), partial_character_.size() + bytes.size()));
    out_ = stripped.data();
    if (starts_with_redraw_) {
        redraws_->push_back(out_);
    }
    while (!partial_character_.empty() && !bytes.empty()) {
        const std::string character = std::exchange(partial_character_, {}) + bytes[0];
        if (utf8_length(character) != 0) {
            consume_special(character);
            bytes.remove_prefix(1);
        }
    }
    while (!bytes.empty()) {
        if (mode_ != Mode::text) {
            bytes.remove_prefix(consume_escape_byte(bytes[0]) ? 1 : 0);
            continue;
        }
        bytes.remove_prefix(copy_text(bytes));
        bytes.remove_prefix(bytes.empty() ? 0 : consume_special(bytes));
    }
    starts_with_redraw_ = !redraws_->empty() && redraws_->back() == out_;
    return {stripped.data(), out_};
}

} // namespace ztune
