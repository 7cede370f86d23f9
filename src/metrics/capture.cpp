#include "metrics/capture.hpp"

namespace ztune {
namespace {

using Kind = LogValue::Kind;

constexpr std::size_t max_capture_length = 400;
/// A value may start at most this many bytes before its capture.
constexpr std::size_t max_lookbehind = 80;

constexpr ByteSet digits_and_separators("0123456789.,");
constexpr ByteSet number_bytes("0123456789.,+-eE");
constexpr ByteSet opening_punctuation(" \t\n([{\"'");
constexpr ByteSet closing_punctuation(" \t\n.,;:!)]}\"'%");

/// Returns the character at `at`, or a space if `at` is past the end or has wrapped below zero.
char at_or_space(std::string_view text, std::size_t at) {
    return at < text.size() ? text[at] : ' ';
}

Span trim_punctuation(std::string_view text, Span span) {
    while (span.begin < span.end && opening_punctuation.has(text[span.begin])) {
        ++span.begin;
    }
    while (span.begin < span.end && closing_punctuation.has(text[span.end - 1])) {
        --span.end;
    }
    return span;
}

/// Returns the end of the capture, extended to include an exponent that the regex cut off.
std::size_t end_with_exponent(std::string_view text, Span span) {
    const std::string_view number = text.substr(span.begin, max_capture_length);
    const std::size_t length = number_length(number);
    return contains_any(number.substr(0, length), "eE") ? std::max(span.end, span.begin + length)
                                                        : span.end;
}

/// Finds a value that starts before `span` and extends into it. Examples are `-3.2` for a capture
/// of `3.2`, and `np.float64(0.4)` for a capture of `64`.
std::optional<LogValue> enclosing_value(std::string_view text, Span span, std::size_t floor) {
    floor = std::max(floor, span.begin - std::min(span.begin, max_lookbehind));
    floor += text.substr(floor, span.begin - floor).rfind('\n') + 1;
    for (std::size_t at = floor; at < span.begin; ++at) {
        if (text[at] == ' ' || !can_start_value(text, at)) {
            continue;
        }
        LogValue value = read_log_value(text, at);
        if (value.is_number() && value.quantity.number_end > span.begin) {
            return value;
        }
    }
    return std::nullopt;
}

/// Drops the suffix and the unit, unless they end by `limit`.
void drop_suffix_past(std::size_t limit, Quantity& quantity) {
    if (quantity.end > limit && !quantity.compound) {
        quantity.unit = quantity.number_end == quantity.end ? quantity.unit : nullptr;
        quantity.suffix = quantity.suffix_end <= limit ? quantity.suffix : '\0';
        quantity.lookahead_end = 0;
    }
}

} // namespace

DecimalPrefix parse_isolated_number(std::string_view text, std::size_t at) {
    const DecimalPrefix found = parse_decimal_prefix(text.substr(at, max_capture_length));
    const std::size_t end = at + found.length;
    const char next = at_or_space(text, end);
    const bool continues = next == ',' ? digits_and_separators.has(at_or_space(text, end + 1))
                                       : number_bytes.has(next);
    const bool isolated = !continues && is_digit(at_or_space(text, end - 1)) &&
                          !number_bytes.has(at_or_space(text, at - 1));
    return {found.number, isolated ? found.length : 0};
}

bool may_start_earlier(std::string_view text, std::size_t at) {
    if (const char before = at_or_space(text, at - 1); before != ' ') {
        return at > 0 && before != '\n' && before != '=';
    }
    // Only a duration contains spaces, and its earlier part is a number with a unit.
    const auto skip_back = [&](auto test) {
        const std::size_t from = at;
        while (at > 0 && from - at < max_lookbehind && test(text[at - 1])) {
            --at;
        }
        return text.substr(at, from - at);
    };
    skip_back([](char c) { return c == ' ' || c == ',' || c == ':'; });
    const std::string_view word = skip_back(is_letter);
    skip_back([](char c) { return c == ' '; });
    return word == "and" ||
           (!word.empty() && is_any(word[0], "dhmDHM") && is_digit(at_or_space(text, at - 1)));
}

LogValue read_capture(std::string_view text, const Capture& capture, const NumberContext& context) {
    const Span span = trim_punctuation(text, capture.group);
    const std::size_t begin = span.begin < span.end ? span.begin : capture.group.begin;
    const std::size_t limit = end_with_exponent(text, {begin, capture.group.end});
    const bool match_continues = capture.match.end > capture.group.end;
    const bool literal_follows = match_continues && context.after == AdjacentText::literal;

    std::optional<LogValue> enclosing;
    if (context.before == AdjacentText::anything) {
        enclosing = enclosing_value(text, {begin, limit}, capture.min_begin);
    }
    LogValue value = enclosing ? *enclosing : read_log_value(text, begin);
    Quantity& quantity = value.quantity;
    if (value.is_number() && !quantity.wrapped && quantity.number_end > limit && match_continues &&
        context.after != AdjacentText::anything) {
        // The regex splits the number on purpose, as `(\d+):\d+` does.
        value = read_log_value(text.substr(0, limit), begin);
        quantity.lookahead_end = 0;
    }
    if (literal_follows) {
        drop_suffix_past(limit, quantity);
    }
    if (value.is_number() && !enclosing && quantity.end < span.end) {
        value.kind = Kind::missing; // More than a number was captured, as in `2026-01-05`.
    }
    if (enclosing) {
        quantity.lookahead_end = 0;
    }
    return value;
}

} // namespace ztune
