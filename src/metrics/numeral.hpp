#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ztune {

/// A number as a log spells it: `-1.5e-05`, `1,234.5`, `0,93`, `1'234`, `nan` or `inf`.
struct Numeral {
    enum class Style : std::uint8_t {
        plain,
        thousands_comma,
        decimal_comma,
        /// More digits follow that cannot be part of the number, as in `1.2.3`.
        ambiguous,
    };

    /// May be NaN or infinite.
    double number = 0;
    std::size_t end = 0;
    Style style = Style::plain;
};

/// Reads the longest numeral that starts at `at`.
std::optional<Numeral> read_numeral(std::string_view text, std::size_t at);

} // namespace ztune
