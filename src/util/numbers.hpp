#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// The length of the decimal number (`-1.5e3`, `.5`, `5.`) that `text` starts with, or 0.
std::size_t number_length(std::string_view text);

struct DecimalPrefix {
    double number = 0;
    std::size_t length = 0;
};

/// That number, with its length. One too large to hold is infinite.
DecimalPrefix parse_decimal_prefix(std::string_view text);

/// A whole text of decimal digits with an optional sign, if it fits.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A whole text that is a decimal number. One too large to hold is infinite.
std::optional<double> parse_decimal(std::string_view text);

/// The integer that `number` equals, if there is one.
std::optional<std::int64_t> exact_integer(double number);

double round_to_digits(double number, int significant_digits);

/// The shortest exact spelling that every reader takes for a float: `2.0`, `0.001`, `3.0e-06`.
std::string format_float(double number);

} // namespace ztune
