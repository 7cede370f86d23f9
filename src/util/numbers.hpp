#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// Returns the length of the decimal number (`-1.5e3`, `.5`, `5.`) that `text` starts with, or 0.
std::size_t number_length(std::string_view text);

struct DecimalPrefix {
    double number = 0;
    std::size_t length = 0;
};

/// Parses the decimal number that `text` starts with. A number that overflows becomes infinite.
DecimalPrefix parse_decimal_prefix(std::string_view text);

/// Parses all of `text` as decimal digits with an optional sign. Returns nothing on overflow.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Parses all of `text` as a decimal number. A number that overflows becomes infinite.
std::optional<double> parse_decimal(std::string_view text);

/// Returns the integer that `number` equals, if there is one.
std::optional<std::int64_t> exact_integer(double number);

double round_to_digits(double number, int significant_digits);

/// Returns the shortest exact text that every parser reads as a float: `2.0`, `0.001`, `3.0e-06`.
std::string format_float(double number);

} // namespace ztune
