#pragma once

#include "metrics/log_value.hpp"
#include "metrics/simd.hpp"
#include "spec/number_context.hpp"
#include "util/numbers.hpp"
#include "util/strings.hpp"

namespace ztune {

/// The decimal number at `at`, if no digit, sign or point around it could make it part of another;
/// else its length is 0.
DecimalPrefix parse_isolated_number(std::string_view text, std::size_t at);

/// Whether a suffix, a unit or more of the value may follow the clear number that ends at `end`.
inline bool may_have_suffix(std::string_view text, std::size_t end) {
    static constexpr ByteSet ends("\n,;)]}|%\"<>!");
    if (end >= text.size() || ends.has(text[end])) {
        return false;
    }
    const bool joins_digits = text[end] == ':' || text[end] == '\'' || text[end] == '_';
    return !joins_digits || (end + 1 < text.size() && is_digit(text[end + 1]));
}

/// Whether the clear number at `at` may be the last part of a value, as in `1:30` or `2 min 5`.
bool may_start_earlier(std::string_view text, std::size_t at);

/// Where a regex has matched.
struct Capture {
    Span match;
    Span group;
    /// The text before this belongs to earlier readings.
    std::size_t min_begin = 0;
};

/// The value that a capture is a part of. It leaves out what the regex spells out around the group.
LogValue read_capture(std::string_view text, const Capture& capture, const NumberContext& context);

} // namespace ztune
