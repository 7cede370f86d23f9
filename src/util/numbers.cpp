#include "util/numbers.hpp"

#include "util/strings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace ztune {
namespace {

[[gnu::noinline]] DecimalPrefix parse_decimal_prefix_slow(std::string_view text) {
    text = text.substr(0, number_length(text));
#ifdef __cpp_lib_to_chars
    // It refuses a plus sign, and what is too large or too small.
    if (double number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc{}) {
        return {number, text.size()};
    }
#endif
    // ztune never sets a locale, so the decimal point is always a dot.
    return {std::strtod(std::string(text).c_str(), nullptr), text.size()};
}

} // namespace

std::size_t number_length(std::string_view text) {
    const auto after = [&](std::size_t at, std::string_view either) {
        return at < text.size() && (text[at] == either.front() || text[at] == either.back())
                   ? at + 1
                   : at;
    };
    const auto after_digits = [&](std::size_t at) {
        while (at < text.size() && is_digit(text[at])) {
            ++at;
        }
        return at;
    };
    const std::size_t whole = after(0, "+-");
    const std::size_t point = after_digits(whole);
    const std::size_t fraction = after(point, ".");
    const std::size_t end = after_digits(fraction);
    if (point == whole && end == fraction) {
        return 0;
    }
    if (after(end, "eE") == end) {
        return end;
    }
    const std::size_t exponent = after(end + 1, "+-");
    return after_digits(exponent) > exponent ? after_digits(exponent) : end;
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

DecimalPrefix parse_decimal_prefix(std::string_view text) {
    static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool negative = text.starts_with('-');
    std::size_t at = negative ? 1 : 0;
    std::uint64_t digits = 0;
    const auto take_digits = [&] {
        const std::size_t first = at;
        for (; at < text.size() && is_digit(text[at]); ++at) {
            digits = (10 * digits) + static_cast<std::uint64_t>(text[at] - '0');
        }
        return at - first;
    };
    const std::size_t whole = take_digits();
    std::size_t decimals = 0;
    if (at < text.size() && text[at] == '.') {
        ++at;
        decimals = take_digits();
    }
    if (whole == 0 || whole + decimals >= powers.size() ||
        (at < text.size() && (text[at] == 'e' || text[at] == 'E'))) {
        return parse_decimal_prefix_slow(text);
    }
    // Both are exact as doubles, so their quotient is rounded once, and correctly.
    const double size = static_cast<double>(static_cast<std::int64_t>(digits)) / powers[decimals];
    return {negative ? -size : size, at};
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
    // Powers of ten up to 1e22 and integers of 15 digits are exact, so their quotient is rounded as
    // the decimal would be. The product is off by at most 1/16, which matters only near a tie.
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
        const auto* const scale =
            std::ranges::partition_point(powers, [&](double one) { return size * one < least; });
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

} // namespace ztune
