#include "extract/cleaner.hpp"

#include "util/strings.hpp"
#include "util/unicode.hpp"

#include <algorithm>
#include <utility>

namespace ztune {
namespace {

constexpr char escape = '\x1b';
constexpr std::string_view minus_sign = "\u2212";

bool is_plain(char c) {
    return c != '\0' && c != '\r' && c != escape && static_cast<unsigned char>(c) < 0x80;
}

} // namespace

bool Cleaner::skips(char c) {
    const Mode mode = std::exchange(mode_, Mode::text);
    const bool visible = c >= ' ' && c <= '~';
    switch (mode) {
    case Mode::after_return:
        return c == '\n';
    case Mode::escape:
        if (c == '[' || c == ']') {
            mode_ = c == '[' ? Mode::sequence : Mode::title;
        } else if (visible && c < '0') {
            mode_ = Mode::escape;
        }
        return visible;
    case Mode::sequence:
        mode_ = visible && c < '@' ? Mode::sequence : Mode::text;
        if (is_any(c, "ABEFGHf")) { // the cursor moves, and what follows is another update
            out_ += '\n';
        }
        return visible;
    case Mode::title:
        // One that is never closed must not swallow the rest of the log.
        if (c == '\n' || c == '\r' || c == escape) {
            return false;
        }
        mode_ = c == '\a' ? Mode::text : Mode::title;
        return true;
    case Mode::text:
        break;
    }
    return false;
}

std::size_t Cleaner::take(std::string_view bytes) {
    const char first = bytes[0];
    if (mode_ != Mode::text && skips(first)) {
        return 1;
    }
    if (is_plain(first)) {
        const auto length =
            static_cast<std::size_t>(std::ranges::find_if_not(bytes, is_plain) - bytes.begin());
        out_.append(bytes.substr(0, length));
        return length;
    }
    if (first == '\r') {
        out_ += '\n';
        mode_ = Mode::after_return;
    } else if (first == escape) {
        mode_ = Mode::escape;
    } else if (const std::size_t length = utf8_length(bytes); length > bytes.size()) {
        cut_ = bytes;
        return bytes.size();
    } else if (length > 1) {
        out_.append(bytes.starts_with(minus_sign) ? "-" : bytes.substr(0, length));
        return length;
    }
    return 1;
}

std::string_view Cleaner::clean(std::string_view bytes) {
    out_.clear();
    std::string joined;
    if (!cut_.empty()) {
        joined = std::exchange(cut_, {}).append(bytes);
        bytes = joined;
    }
    while (!bytes.empty()) {
        bytes.remove_prefix(take(bytes));
    }
    return out_;
}

} // namespace ztune
