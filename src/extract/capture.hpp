#pragma once

#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <optional>
#include <string_view>

namespace ztune {

struct Capture {
    /// Nothing where the captured text is not a number. May be NaN or infinite.
    std::optional<double> number;
    /// The log shows a longer number here, of which the pattern took only a part.
    bool partial = false;
    /// How a comma in it was understood.
    bool thousands_comma = false;
    bool decimal_comma = false;
};

/// The decimal number at `at`, if nothing around it could make it part of another; else its length
/// is 0. It is `open_ended` unless the pattern also matches what follows. For a capture of just
/// this text, `read_capture` gives the same number and no remark.
LeadingDecimal clear_number(std::string_view text, std::size_t at, bool open_ended);

/// The number that a pattern's `group` captured, within its whole `match` in `text`.
Capture read_capture(std::string_view text, Span match, Span group);

} // namespace ztune
