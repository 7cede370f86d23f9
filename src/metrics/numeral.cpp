#include "metrics/numeral.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <array>
#include <limits>

namespace ztune {
namespace {

using Style = Numeral::Style;

constexpr std::size_t max_numeral_length = 400;
constexpr std::array<std::string_view, 6> digit_separators{",", ".", "'", "_", "\u00A0", "\u202F"};

/// Parses `nan`, `inf` or `infinity` at the start of `text`.
std::optional<Numeral> parse_non_finite(std::string_view text) {
    const std::size_t sign = is_any(text[0], "+-") ? 1 : 0;
    if (sign == text.size() || !is_any(text[sign], "nNiI")) {
        return std::nullopt;
    }
    std::size_t end = sign;
    while (end < text.size() && is_name_char(text[end])) {
        ++end;
    }
    const std::string word = lower(text.substr(sign, end - sign));
    if (word == "nan") {
        return Numeral{std::numeric_limits<double>::quiet_NaN(), end};
    }
    if (word == "inf" || word == "infinity") {
        return Numeral{(text[0] == '-' ? -1 : 1) * std::numeric_limits<double>::infinity(), end};
    }
    return std::nullopt;
}

std::size_t skip_digits(std::string_view text, std::size_t at) {
    while (at < text.size() && is_digit(text[at])) {
        ++at;
    }
    return at;
}

/// Returns whether the character at `at` is one of `marks` and is followed by a digit.
bool digits_follow(std::string_view text, std::size_t at, std::string_view marks) {
    return at + 1 < text.size() && is_any(text[at], marks) && is_digit(text[at + 1]);
}

/// Parses a number whose integer part ends at `integer_end` and may contain `separator`. The
/// decimal point is written as `point`.
Numeral parse_without_separators(std::string_view text, std::size_t integer_end,
                                 std::string_view separator, char point) {
    std::string plain = replace_all(text.substr(0, integer_end), separator, "");
    const std::size_t dropped = integer_end - plain.size();
    plain += text.substr(integer_end);
    if (digits_follow(text, integer_end, {&point, 1})) {
        plain[integer_end - dropped] = '.';
    }
    const auto [number, length] = parse_decimal_prefix(plain);
    return {number, length + dropped};
}

/// Parses digits that are grouped in threes, as in `1,234.5`, `1'234`, `1.234.567` and `1.234,5`.
std::optional<Numeral> parse_grouped_digits(std::string_view text, std::size_t first,
                                            std::size_t first_end) {
    const auto* const separator =
        std::ranges::find_if(digit_separators, [&](std::string_view candidate) {
            return text.substr(first_end).starts_with(candidate);
        });
    if (separator == digit_separators.end() || first_end - first > 3 || text[first] == '0') {
        return std::nullopt;
    }
    std::size_t end = first_end;
    std::size_t groups = 0;
    for (; text.substr(end).starts_with(*separator); ++groups) {
        const std::size_t digits = end + separator->size();
        const std::size_t count = skip_digits(text, digits) - digits;
        if (count == 0) {
            break;
        }
        if (count != 3) {
            return std::nullopt;
        }
        end = digits + count;
    }
    const bool has_comma = digits_follow(text, end, ",");
    if (groups == 0 || (*separator == "." && groups == 1 && !has_comma)) {
        return std::nullopt;
    }
    Numeral numeral = parse_without_separators(text, end, *separator, has_comma ? ',' : '.');
    if (has_comma && digits_follow(text, numeral.end, ".,")) {
        return std::nullopt; // It is a list, such as `1.234,5.678`.
    }
    if (has_comma || *separator == ",") {
        numeral.style = has_comma ? Style::decimal_comma : Style::thousands_comma;
    }
    return numeral;
}

std::optional<Numeral> parse_finite(std::string_view text) {
    const std::size_t first = is_any(text[0], "+-") ? 1 : 0;
    const std::size_t integer_end = skip_digits(text, first);
    if (integer_end > first) {
        if (const auto numeral = parse_grouped_digits(text, first, integer_end)) {
            return numeral;
        }
        if (digits_follow(text, integer_end, ",") &&
            !digits_follow(text, skip_digits(text, integer_end + 1), ".,")) {
            Numeral numeral = parse_without_separators(text, integer_end, ",", ',');
            numeral.style = Style::decimal_comma;
            return numeral;
        }
    }
    const auto [number, length] = parse_decimal_prefix(text);
    if (length == 0) {
        return std::nullopt;
    }
    return Numeral{number, length,
                   digits_follow(text, length, ".") ? Style::ambiguous : Style::plain};
}

} // namespace

std::optional<Numeral> read_numeral(std::string_view text, std::size_t at) {
    if (at >= text.size()) {
        return std::nullopt;
    }
    const std::string_view rest = text.substr(at, max_numeral_length);
    auto numeral = parse_non_finite(rest);
    if (!numeral && (is_digit(rest[0]) || is_any(rest[0], "+-."))) {
        numeral = parse_finite(rest);
    }
    if (!numeral || numeral->end == max_numeral_length) {
        return std::nullopt;
    }
    numeral->end += at;
    return numeral;
}

} // namespace ztune
