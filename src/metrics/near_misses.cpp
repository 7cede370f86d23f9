#include "metrics/near_misses.hpp"

#include "metrics/lines.hpp"
#include "util/unicode.hpp"

#include <cmath>
#include <utility>

namespace ztune {
namespace {

using Kind = LogValue::Kind;

constexpr std::string_view blank_chars = " \t\v\f";
constexpr std::string_view space_chars = " \t\v\f\n";
constexpr ByteSet blank_bytes(blank_chars);

bool has_lowercase_at(std::string_view text, std::size_t at, std::string_view lowered) {
    return at <= text.size() &&
           std::ranges::equal(text.substr(at, lowered.size()), lowered, [](char c, char wanted) {
               return (is_letter(c) ? c | ('a' - 'A') : c) == wanted;
           });
}

/// Appends `text`, replacing each wrapped or non-finite value with `number`. When the loss is NaN
/// or a tensor, the other values on its line usually are too.
void append_with_plain_numbers(std::string& out, std::string_view text, std::string_view number) {
    std::size_t copied = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if ((!is_letter(text[at]) && !is_any(text[at], "-([<\"'")) || !can_start_value(text, at)) {
            continue;
        }
        const LogValue value = read_log_value(text, at);
        if (value.is_number() &&
            (value.quantity.wrapped || !std::isfinite(value.quantity.number))) {
            out.append(Span{copied, at}.slice(text)).append(number);
            copied = value.quantity.number_end;
            at = copied - 1;
        }
    }
    out.append(text.substr(copied));
}

/// Returns whether the pattern's number can come after this text.
bool prefix_matches(const RegexPrefilter& prefilter, std::string_view before) {
    const bool starts_line = prefilter.before == "\n";
    const std::size_t end = before.find_last_not_of(starts_line ? blank_chars : space_chars) + 1;
    return (starts_line && end == 0) ||
           has_lowercase_at(before, end - prefilter.before.size(), prefilter.before);
}

/// Returns whether the pattern's number can come before this text.
bool suffix_matches(const RegexPrefilter& prefilter, std::string_view after) {
    const bool ends_line = prefilter.after == "\n";
    const std::size_t begin = after.find_first_not_of(ends_line ? blank_chars : space_chars);
    return begin == std::string_view::npos ? ends_line || prefilter.after.empty()
                                           : has_lowercase_at(after, begin, prefilter.after);
}

std::string_view text_before(std::string_view text, std::size_t at) {
    return Span{character_start(text, at - std::min(at, NearMissFinder::context_size)), at}.slice(
        text);
}

/// Returns how many more spaces precede `at` than the regex has, as when a log pads its numbers.
std::size_t padding_at(std::string_view text, std::size_t at, const NumberContext& context) {
    if (!context.spaces_before || context.label.empty()) {
        return 0;
    }
    const std::string_view before = text_before(text, at);
    const std::size_t end = before.find_last_not_of(' ') + 1;
    const bool joins_word = *context.spaces_before == 0 && end > 0 && is_name_char(before[end - 1]);
    return joins_word ? 0 : before.size() - std::min(before.size(), end + *context.spaces_before);
}

bool ends_line(std::string_view text, std::size_t at) {
    return at == text.size() || text[at] == '\n';
}

} // namespace

std::optional<double> captured_step(const CompiledPattern& pattern, std::string_view text) {
    if (!pattern.step_group) {
        return std::nullopt;
    }
    const Span group = pattern.regex.group(*pattern.step_group).value_or(Span{});
    const auto step = read_quantity(trim(group.slice(text)), 0);
    if (!step || !std::isfinite(step->number)) {
        return 0;
    }
    return step->number * (step->suffix == 0 ? 1 : suffix_factor(step->suffix));
}

void NearMissFinder::note_capture(std::string_view capture) {
    if (!capture.empty() && is_digit(capture.back())) {
        last_capture_ = capture;
    }
}

bool NearMissFinder::would_match(std::string_view text, std::size_t from, NearMiss& miss,
                                 std::size_t end, std::string_view unit) {
    const std::string_view after =
        Span{end, character_start(text, std::min(end + context_size, text.size()))}.slice(text);
    if (unit.empty() && !suffix_matches(compiled_->prefilter, after)) {
        return false;
    }
    CompiledPattern& pattern = compiled_->pattern;
    const std::size_t begin = miss.at - padding_at(text, miss.at, pattern.context);
    const std::string_view before = text_before(text, begin);
    const std::size_t consumed =
        before.size() - std::min(before.size(), begin - std::min(begin, from));
    static std::string probe;
    const auto captures = [&](Span number_span) {
        for (std::size_t at = consumed;
             at <= number_span.begin && pattern.regex.search(probe, at);) {
            if (pattern.regex.group(pattern.group) == number_span) {
                miss.step = captured_step(pattern, probe);
                return true;
            }
            at = std::max(pattern.regex.group(0).value_or(Span{}).end,
                          character_start(probe, at + 1));
        }
        return false;
    };
    for (const std::string_view number : {std::string_view(last_capture_), {"1.0"}, {"1"}}) {
        probe.assign(before).append(number).append(unit).append(after);
        if (captures({before.size(), before.size() + number.size()})) {
            return true;
        }
        if (!pattern.context.has_other_numbers) {
            continue;
        }
        probe = before.substr(0, consumed);
        append_with_plain_numbers(probe, before.substr(consumed), number);
        const Span number_span{probe.size(), probe.size() + number.size()};
        append_with_plain_numbers(probe.append(number).append(unit), after, number);
        if (captures(number_span)) {
            return true;
        }
    }
    return false;
}

std::optional<NearMiss> NearMissFinder::try_as_number(std::string_view text, std::size_t from,
                                                      NearMiss miss) {
    const CompiledPattern& pattern = compiled_->pattern;
    Quantity& quantity = miss.value.quantity;
    const std::string_view digits = Span{miss.at, quantity.number_end}.slice(text);
    const bool is_plain = digits.find_first_not_of("0123456789.") == std::string_view::npos &&
                          padding_at(text, miss.at, pattern.context) == 0;
    const bool has_label = !pattern.context.label.empty();
    // The suffix and unit are tried first as part of the value, and then as literal text of the
    // regex.
    for (std::size_t tried = 0;
         const std::size_t end : {quantity.end, quantity.suffix_end, quantity.number_end}) {
        const bool only_digits = is_plain && end == quantity.number_end;
        if (std::exchange(tried, end) == end ||
            (only_digits && (!has_label || compiled_->accepts_any_number)) ||
            !would_match(text, from, miss, end)) {
            continue;
        }
        const bool literal_follows = pattern.context.after == AdjacentText::literal;
        if (end < quantity.end && literal_follows && !quantity.compound) {
            quantity.unit = nullptr;
            quantity.suffix = end < quantity.suffix_end ? '\0' : quantity.suffix;
        }
        // A group such as `(\d+\.\d+)` may be meant to skip integers.
        miss.value.kind = only_digits && is_digits(digits) ? Kind::text : Kind::number;
        return miss;
    }
    // The regex may name its unit in order to skip lines in other units, so this is only a caveat.
    if (!compiled_->literal_unit.empty() && quantity.unit && pattern.unit &&
        convert_unit(1, *quantity.unit, *pattern.unit) &&
        would_match(text, from, miss, quantity.end, compiled_->literal_unit)) {
        miss.value.kind = Kind::text;
        return miss;
    }
    return std::nullopt;
}

std::optional<NearMiss> NearMissFinder::try_as_text(std::string_view text, std::size_t from,
                                                    NearMiss miss) {
    const NumberContext& context = compiled_->pattern.context;
    const std::string_view before = text_before(text, miss.at);
    const std::size_t last = before.find_last_not_of(blank_chars);
    const bool has_colon = last != std::string_view::npos && is_any(before[last], ":=");
    const std::size_t end = miss.value.quantity.end;
    if (ends_line(text, miss.at)) {
        // `loss: ` lacks its value, but `loss:` may be a heading.
        miss.value.kind = has_colon && !before.ends_with(':') ? Kind::missing : Kind::text;
    } else if (end == miss.at) {
        return std::nullopt;
    }
    // A dash or a word such as `error` only counts as a value after `:` or `=`.
    const std::string_view word = Span{miss.at, end}.slice(text);
    const bool is_call = contains(word, "(") && is_letter(word[0]);
    const bool is_prose = !is_call && !in_word_list(lower(word), "n/a none null");
    if (context.label.empty() || context.before == AdjacentText::anything ||
        (!has_colon && (miss.value.kind == Kind::text || is_prose))) {
        return std::nullopt;
    }
    const std::string& unit = compiled_->literal_unit;
    return would_match(text, from, miss, end) ||
                   (!unit.empty() && would_match(text, from, miss, end, unit))
               ? std::optional(miss)
               : std::nullopt;
}

std::optional<NearMiss> NearMissFinder::find_at(std::string_view text, std::size_t from,
                                                std::size_t at) {
    const char c = at < text.size() ? text[at] : '\n';
    if (blank_bytes.has(c) || is_utf8_continuation(c) ||
        (is_digit(c) && compiled_->ends_with_any_number &&
         padding_at(text, at, compiled_->pattern.context) == 0) ||
        !can_start_value(text, at) ||
        !prefix_matches(compiled_->prefilter, text_before(text, at))) {
        return std::nullopt;
    }
    // The regex cannot match unless one of its words is nearby.
    const Span near{std::max(from, at - std::min(at, context_size)),
                    std::min(at + context_size, text.size())};
    if (compiled_->word_finder.find(text, near) >= near.end) {
        return std::nullopt;
    }
    const NearMiss miss{read_log_value(text, at), at, {}};
    return miss.value.is_number() ? try_as_number(text, from, miss) : try_as_text(text, from, miss);
}

std::optional<NearMiss> NearMissFinder::find_first(std::string_view text, std::size_t from,
                                                   Span span) {
    const std::size_t stop = span.end + (span.end == text.size() ? 1 : 0);
    const Span window{
        std::max(std::min(from, span.begin), span.begin - std::min(span.begin, context_size)),
        std::min(span.end + context_size, text.size())};
    if (compiled_->word_finder.find(text, window) >= window.end) {
        return std::nullopt;
    }
    const std::size_t length = compiled_->prefilter.before.size();
    for (std::size_t at = span.begin; at < stop; ++at) {
        if (auto miss = find_at(text, std::min(from, at), at)) {
            return miss;
        }
        // Only white space can separate `prefilter.before` from the value, so skip ahead to that
        // text.
        if (length > 0 && at < text.size() && !is_any(text[at], space_chars)) {
            const Span ahead{at + 1 - std::min(at + 1, length), span.end};
            at = std::max(at, compiled_->prefix_finder.find(text, ahead) + length - 1);
        }
    }
    return std::nullopt;
}

std::optional<NearMiss> NearMissFinder::find_last(std::string_view text, std::size_t from,
                                                  Span span) {
    std::optional<NearMiss> found;
    // A near miss is always close to a required literal, so all other text is skipped.
    const LiteralFinder& literals = compiled_->prefilter.literals[0].words;
    while (span.begin < span.end) {
        const std::size_t word =
            literals.find(text, span.begin - std::min(span.begin, context_size));
        const std::size_t begin = std::max(span.begin, word - std::min(word, context_size));
        if (word == text.size() || begin >= span.end) {
            break;
        }
        const std::size_t end = std::min(std::max(word, span.begin) + (2 * context_size), span.end);
        for (Span rest{begin, end}; rest.begin < end;) {
            const auto miss = find_first(text, from, rest);
            if (!miss) {
                break;
            }
            found = miss;
            rest.begin = std::max(miss->value.quantity.end, miss->at + 1);
        }
        span.begin = std::max(end, found ? found->value.quantity.end : 0);
    }
    return found;
}

} // namespace ztune
