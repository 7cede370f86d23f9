#include "extract/capture.hpp"

#include "extract/bytes.hpp"
#include "util/numbers.hpp"
#include "util/strings.hpp"
#include "util/unicode.hpp"

#include <limits>

namespace ztune {
namespace {

constexpr std::size_t longest_number = 400;

constexpr ByteSet signs("+-");
constexpr ByteSet exponent_marks("eE");
constexpr ByteSet numeric_bytes("0123456789.,");
constexpr ByteSet number_bytes("0123456789.,+-eE");
/// The first bytes of all that `lacks_end` looks for.
constexpr ByteSet unit_starts(":hm'_.\xE2\xC2kKMGB");
constexpr ByteSet openers(" \t\n([{\"'");
constexpr ByteSet closers(" \t\n.,;:!)]}\"'%");
constexpr ByteSet separators(" \t\n=:([");

/// The character at `at`, or a space outside the text (also where `at` has wrapped below zero).
char at_or_space(std::string_view text, std::size_t at) {
    return at < text.size() ? text[at] : ' ';
}

std::optional<double> parse_not_finite(std::string_view text) {
    const bool negative = text.starts_with('-');
    const std::string word = lower(text.substr(negative || text.starts_with('+') ? 1 : 0));
    if (word == "nan") {
        return std::numeric_limits<double>::quiet_NaN();
    }
    if (word == "inf" || word == "infinity") {
        return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
    }
    return std::nullopt;
}

/// Whether `whole` is digits in threes, as in `1,234,567`.
bool is_grouped(std::string_view whole, char separator) {
    const Strings groups = split(whole, std::string(1, separator));
    return groups.size() > 1 && join(groups, std::string(1, separator)) == whole &&
           groups[0].size() <= 3 && groups[0][0] != '0' && std::ranges::all_of(groups, is_digits) &&
           std::all_of(groups.begin() + 1, groups.end(),
                       [](const std::string& group) { return group.size() == 3; });
}

bool has_thousands_commas(std::string_view text) {
    const std::string_view digits = text.substr(signs.has(text[0]) ? 1 : 0);
    return is_grouped(digits.substr(0, digits.find_first_of(".eE")), ',');
}

/// `1,234.5`, `0,93` and `1.234,5`.
std::optional<double> parse_with_commas(std::string_view text) {
    const std::size_t sign = signs.has(text[0]) ? 1 : 0;
    const std::string_view digits = text.substr(sign);
    if (has_thousands_commas(text)) {
        return parse_decimal(replace_all(text, ",", ""));
    }
    const std::string_view whole = digits.substr(0, digits.find(','));
    if (!is_digits(whole) && !is_grouped(whole, '.')) {
        return std::nullopt;
    }
    const std::string_view rest = digits.substr(whole.size() + 1);
    return parse_decimal(replace_all(text.substr(0, sign + whole.size()), ".", "") + "." +
                         std::string(rest));
}

std::optional<double> parse_number(std::string_view text) {
    if (const auto plain = parse_decimal(text)) {
        return plain;
    }
    return contains(text, ",") ? parse_with_commas(text) : parse_not_finite(text);
}

Span without_punctuation(std::string_view text, Span span) {
    while (span.begin < span.end && openers.has(text[span.begin])) {
        ++span.begin;
    }
    while (span.begin < span.end && closers.has(text[span.end - 1])) {
        --span.end;
    }
    return span;
}

/// Where the exponent ends that the capture stops before or inside; else the capture's own end.
std::size_t end_with_exponent(std::string_view text, Span span) {
    std::size_t at = span.begin;
    while (at < span.end && !exponent_marks.has(text[at])) {
        ++at;
    }
    if (at_or_space(text, at) == '.' && exponent_marks.has(at_or_space(text, at + 1))) {
        ++at;
    }
    if (at == span.begin || !exponent_marks.has(at_or_space(text, at))) {
        return span.end;
    }
    at += signs.has(at_or_space(text, at + 1)) ? 2U : 1U;
    if (!is_digit(at_or_space(text, at))) {
        return span.end;
    }
    while (is_digit(at_or_space(text, at))) {
        ++at;
    }
    return std::max(at, span.end);
}

/// Whether the digits, dots and commas around the capture make a longer number.
bool is_inside_number(std::string_view text, Span span) {
    const auto numeric = [&](std::size_t at) { return numeric_bytes.has(at_or_space(text, at)); };
    Span whole = span;
    while (numeric(whole.begin - 1) && numeric(span.begin) &&
           span.begin - whole.begin < longest_number) {
        --whole.begin;
    }
    while (whole.begin < span.begin && !is_digit(text[whole.begin])) {
        ++whole.begin;
    }
    while (numeric(whole.end) && whole.end - span.end < longest_number) {
        ++whole.end;
    }
    whole = without_punctuation(text, whole);
    return whole != span && parse_number(whole.of(text));
}

/// Whether the capture left out a minus sign or a point, or is only another number's exponent.
bool lacks_start(std::string_view text, Span span) {
    const auto before = [&](std::size_t count) { return at_or_space(text, span.begin - count); };
    const std::size_t sign = signs.has(before(1)) ? 1 : 0;
    return ((before(1) == '-' || before(1) == '.') && separators.has(before(2))) ||
           (exponent_marks.has(before(sign + 1)) && is_digit(before(sign + 2)));
}

/// Whether what follows makes it another quantity: `1:23`, `1m23s`, `1'234`, `1.234.567`, `12k`.
bool lacks_end(std::string_view text, Span span) {
    constexpr std::size_t enough = 8;
    static Regex more(R"(\A(?::[0-5][0-9]|[hm][0-9]|['_.\x{202F}\x{A0}][0-9]{3}|[kKMGB]\b))");
    return unit_starts.has(at_or_space(text, span.end)) &&
           more.search(valid_utf8(text.substr(span.end, enough)));
}

} // namespace

LeadingDecimal clear_number(std::string_view text, std::size_t at, bool open_ended) {
    const LeadingDecimal found = leading_decimal(text.substr(at, longest_number));
    const std::size_t end = at + found.length;
    const char next = at_or_space(text, end);
    const bool goes_on = next == ','
                             ? numeric_bytes.has(at_or_space(text, end + 1))
                             : number_bytes.has(next) || (open_ended && unit_starts.has(next));
    const bool clear = !goes_on && is_digit(at_or_space(text, end - 1)) &&
                       !number_bytes.has(at_or_space(text, at - 1));
    return {found.number, clear ? found.length : 0};
}

Capture read_capture(std::string_view text, Span match, Span group) {
    Span span = without_punctuation(text, group);
    if (span.begin == span.end || span.end - span.begin > longest_number) {
        return {};
    }
    span.end = end_with_exponent(text, span);
    const auto number = parse_number(span.of(text));
    if (!number) {
        return {};
    }
    // What the pattern itself matched after the number is meant to be there.
    const bool open_ended = match.end <= span.end && !is_space(at_or_space(text, span.end));
    const bool comma = has(span.of(text), ',');
    const bool thousands = comma && has_thousands_commas(span.of(text));
    return {number,
            is_inside_number(text, span) || lacks_start(text, span) ||
                (open_ended && lacks_end(text, span)),
            thousands, comma && !thousands};
}

} // namespace ztune
