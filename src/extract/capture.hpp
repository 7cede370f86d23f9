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
};

/// The number that a pattern's `group` captured in `text`.
Capture read_capture(std::string_view text, Span group);

} // namespace ztune
