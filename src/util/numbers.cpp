#include "util/numbers.hpp"

#include "util/strings.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace ztune {

// The analyzer does not see that fast_float checks an exponent before it indexes a table with it.
// NOLINTBEGIN(clang-analyzer-security.ArrayBound)

// The log reader calls this for every number, so fast_float's code is inlined here.
[[gnu::flatten]] DecimalPrefix parse_decimal_prefix(std::string_view text) {
    // Unlike ztune, fast_float rejects a plus sign and accepts `inf` and `nan`.
    const std::size_t plus = text.starts_with('+') ? 1 : 0;
    const std::size_t first = text.starts_with('-') ? 1 : plus;
    if (first >= text.size() || (!is_digit(text[first]) && text[first] != '.')) {
        return {};
    }
    double number = 0;
    const auto [end, error] =
        fast_float::from_chars(text.data() + plus, text.data() + text.size(), number);
    return {number,
            error == std::errc::invalid_argument ? 0 : static_cast<std::size_t>(end - text.data())};
}

std::size_t number_length(std::string_view text) {
    return parse_decimal_prefix(text).length;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
    if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) {
        text.remove_prefix(1);
    }
    std::int64_t number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && stop == text.data() + text.size() ? std::optional(number)
                                                                     : std::nullopt;
}

std::optional<double> parse_decimal(std::string_view text) {
    const auto [number, length] = parse_decimal_prefix(text);
    return length > 0 && length == text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> exact_integer(double number) {
    if (std::abs(number) < 0x1p63 && number == std::trunc(number)) {
        return static_cast<std::int64_t>(number);
    }
    return std::nullopt;
}

double round_to_digits(double number, int significant_digits) {
    // This fast path avoids formatting. Powers of ten up to 1e22 and integers of 15 digits are
    // exact doubles, so their quotient is correctly rounded. The scaled number is off by at most
    // 1/16, which matters only near a tie.
    constexpr int exact_digits = 15;
    static constexpr auto powers = [] {
        std::array<double, 23> all{1};
        for (std::size_t i = 1; i < all.size(); ++i) {
            all.at(i) = all.at(i - 1) * 10;
        }
        return all;
    }();
    if (significant_digits > 0 && significant_digits <= exact_digits) {
        const double least = powers.at(static_cast<std::size_t>(significant_digits - 1));
        const double size = std::abs(number);
        const auto* const scale = std::ranges::partition_point(
            powers, [&](double power) { return size * power < least; });
        const double scaled = scale != powers.end() ? number * *scale : 0;
        const double rounded = std::nearbyint(scaled);
        if (std::abs(scaled) > least && std::abs(scaled) < least * 10 &&
            std::abs(scaled - rounded) < 0.4) {
            return rounded / *scale;
        }
    }
    return parse_decimal(fmt::format("{:.{}e}", number, significant_digits - 1)).value_or(number);
}

std::string format_float(double number) {
    std::string text = fmt::format("{}", number == 0 ? 0.0 : number);
    if (std::isfinite(number) && !contains(text, ".")) {
        text.insert(std::min(text.find('e'), text.size()), ".0");
    }
    return text;
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

} // namespace ztune
