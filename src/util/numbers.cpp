#include "util/numbers.hpp"

#include "util/strings.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdlib>

namespace ztune {

std::size_t number_length(std::string_view text) {
    const auto after = [&](std::size_t at, std::string_view any) {
        return at < text.size() && contains(any, text.substr(at, 1)) ? at + 1 : at;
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

std::optional<double> parse_decimal(std::string_view text) {
    if (text.empty() || number_length(text) != text.size()) {
        return std::nullopt;
    }
    // ztune never sets a locale, so the decimal point is always a dot.
    return std::strtod(std::string(text).c_str(), nullptr);
}

std::optional<std::int64_t> whole_number(double number) {
    if (std::abs(number) < 0x1p63 && number == std::trunc(number)) {
        return static_cast<std::int64_t>(number);
    }
    return std::nullopt;
}

double round_to_digits(double number, int significant_digits) {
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
