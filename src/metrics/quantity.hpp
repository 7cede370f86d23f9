#pragma once

#include "metrics/numeral.hpp"
#include "spec/units.hpp"

#include <memory>

namespace ztune {

/// A number with its suffix, unit and wrapper, such as `12k tokens/s`, `1m30s` or `tensor(0.4)`.
struct Quantity {
    /// The number as written, before the suffix is applied. For a duration in several parts, this
    /// is the total in seconds. It may be NaN or infinite.
    double number = 0;
    /// A letter such as `k` that multiplies the number, or 0.
    char suffix = 0;
    /// Null for a bare number.
    std::shared_ptr<const Unit> unit;
    /// A `%`, or a word such as `dB` that ends the number's field but is not a known unit.
    std::string unknown_unit;
    Numeral::Style style = Numeral::Style::plain;
    /// The quantity is a duration in several parts, such as `1:30` or `1m30s`.
    bool compound = false;
    bool wrapped = false;

    /// The end offsets of the number (including its wrapper), of the suffix and of the unit.
    std::size_t number_end = 0;
    std::size_t suffix_end = 0;
    std::size_t end = 0;
    /// The end of the text that was examined to find the suffix and unit. The same text after any
    /// other number gives the same result. The end of the text counts as a `\n`. This is 0 if the
    /// result depended on the number itself.
    std::size_t lookahead_end = 0;
};

/// Returns whether the label ends in the name of a score that has no unit, as `val_loss` does.
bool is_unitless_metric(std::string_view label);

/// Reads the number that starts at `at`, with its suffix and unit.
std::optional<Quantity> read_quantity(std::string_view text, std::size_t at);

/// Reads the suffix and unit that follow `quantity.number_end`. The quantity starts at `begin`.
void read_suffix_and_unit(std::string_view text, std::size_t begin, Quantity& quantity);

} // namespace ztune
