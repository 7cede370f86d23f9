#pragma once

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

/// The number that a pattern's `group` captured, within its whole `match` in `text`.
Capture read_capture(std::string_view text, Span match, Span group);

} // namespace ztune
