#pragma once

#include "metrics/numeral.hpp"
#include "spec/units.hpp"

#include <memory>

namespace ztune {

/// A number with all that belongs to it, such as `12k tokens/s`, `1m30s` or `tensor(0.4)`.
struct Quantity {
    /// As it is written, before any suffix. For a time in several parts, it is their sum in
    /// seconds. It may be NaN or infinite.
    double number = 0;
    /// A letter such as `k` that multiplies the number, or 0.
    char suffix = 0;
    /// Null for a bare number.
    std::shared_ptr<const Unit> unit;
    /// A `%`, or a word that ends the number's field and is no unit that ztune knows, such as `dB`.
    std::string unknown_unit;
    Numeral::Style style = Numeral::Style::plain;
    /// It is a time in several parts, such as `1:30` or `1m30s`.
    bool compound = false;
    bool wrapped = false;

    /// Where the last digit or the wrapper ends, where the suffix does, and where the unit does.
    std::size_t number_end = 0;
    std::size_t suffix_end = 0;
    std::size_t end = 0;
    /// The text from `number_end` up to here decided the suffix and unit, and would decide the same
    /// after any number. A line end stands for the text's end. It is 0 if the number had a say.
    std::size_t lookahead_end = 0;
};

/// Whether the label ends in the name of a score that has no unit, as `val_loss` does.
bool is_unitless_metric(std::string_view label);

/// The number that starts at `at`, with its suffix and unit.
std::optional<Quantity> read_quantity(std::string_view text, std::size_t at);

/// Gives `quantity` the suffix and unit that follow its `number_end`. It starts at `begin`.
void read_suffix_and_unit(std::string_view text, std::size_t begin, Quantity& quantity);

} // namespace ztune
