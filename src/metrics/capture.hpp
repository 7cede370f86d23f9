#pragma once

#include "metrics/log_value.hpp"
#include "metrics/simd.hpp"
#include "spec/number_context.hpp"
#include "util/numbers.hpp"
#include "util/strings.hpp"

namespace ztune {

/// Parses the decimal number at `at`. The result has length 0 if an adjacent digit, sign or point
/// could make the number part of a longer one.
DecimalPrefix parse_isolated_number(std::string_view text, std::size_t at);

/// Returns whether a suffix, a unit or more digits may follow the isolated number ending at `end`.
inline bool may_have_suffix(std::string_view text, std::size_t end) {
    static constexpr ByteSet ends("\n,;)]}|%\"<>!");
    if (end >= text.size() || ends.has(text[end])) {
        return false;
    }
    const bool joins_digits = text[end] == ':' || text[end] == '\'' || text[end] == '_';
    return !joins_digits || (end + 1 < text.size() && is_digit(text[end + 1]));
}

/// Returns whether the isolated number at `at` may end a longer value, as in `1:30` or `2 min 5`.
bool may_start_earlier(std::string_view text, std::size_t at);

/// The position of a regex match and of the group that holds its number.
struct Capture {
    Span match;
    Span group;
    /// The text before this offset belongs to earlier readings.
    std::size_t min_begin = 0;
};

/// Reads the complete value that a capture is part of. Text that the regex matches literally around
/// the group is not part of the value.
LogValue read_capture(std::string_view text, const Capture& capture, const NumberContext& context);

} // namespace ztune
