#include "extract/near_misses.hpp"

#include "extract/lines.hpp"
#include "util/unicode.hpp"

#include <cmath>
#include <utility>

namespace ztune {
namespace {

using Kind = LogValue::Kind;

constexpr std::string_view blanks = " \t\v\f";
constexpr std::string_view spaces = " \t\v\f\n";
constexpr ByteSet blank_bytes(blanks);

bool has_at(std::string_view text, std::size_t at, std::string_view lowered) {
    return at <= text.size() &&
           std::ranges::equal(text.substr(at, lowered.size()), lowered, [](char c, char wanted) {
               return (is_letter(c) ? c | ('a' - 'A') : c) == wanted;
           });
}

/// Appends `text` with `number` in place of each value that a regex is unlikely to take. When the
/// loss diverges or is a tensor, so is the rest of its line.
void append_plain(std::string& out, std::string_view text, std::string_view number) {
    std::size_t copied = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if ((!is_letter(text[at]) && !is_any(text[at], "-([<\"'")) || !can_start_value(text, at)) {
            continue;
        }
        const LogValue value = read_log_value(text, at);
        if (value.is_number() &&
            (value.quantity.wrapped || !std::isfinite(value.quantity.number))) {
            out.append(Span{copied, at}.of(text)).append(number);
            copied = value.quantity.number_end;
            at = copied - 1;
        }
    }
    out.append(text.substr(copied));
}

/// Whether the pattern's number can stand after this text.
bool fits_after(const Outline& outline, std::string_view before) {
    const bool starts_line = outline.before == "\n";
    const std::size_t end = before.find_last_not_of(starts_line ? blanks : spaces) + 1;
    return (starts_line && end == 0) || has_at(before, end - outline.before.size(), outline.before);
}

/// Whether it can stand before this text.
bool fits_before(const Outline& outline, std::string_view after) {
    const bool ends_line = outline.after == "\n";
    const std::size_t begin = after.find_first_not_of(ends_line ? blanks : spaces);
    return begin == std::string_view::npos ? ends_line || outline.after.empty()
                                           : has_at(after, begin, outline.after);
}

std::string_view text_before(std::string_view text, std::size_t at) {
    return Span{character_start(text, at - std::min(at, NearMisses::context)), at}.of(text);
}

/// How many more spaces stand before `at` than the regex has, as when a number has a fixed width.
std::size_t padding_at(std::string_view text, std::size_t at, const NumberPlace& place) {
    if (!place.spaces_before || place.label.empty()) {
        return 0;
    }
    const std::string_view before = text_before(text, at);
    const std::size_t end = before.find_last_not_of(' ') + 1;
    const bool runs_on = *place.spaces_before == 0 && end > 0 && is_name_char(before[end - 1]);
    return runs_on ? 0 : before.size() - std::min(before.size(), end + *place.spaces_before);
}

bool ends_line(std::string_view text, std::size_t at) {
    return at == text.size() || text[at] == '\n';
}

} // namespace

std::optional<double> step_of_match(const Pattern& pattern, std::string_view text) {
    if (!pattern.step_group) {
        return std::nullopt;
    }
    const Span group = pattern.regex.group(*pattern.step_group).value_or(Span{});
    const auto step = read_quantity(trim(group.of(text)), 0);
    if (!step || !std::isfinite(step->number)) {
        return 0;
    }
    return step->number * (step->suffix == 0 ? 1 : suffix_factor(step->suffix));
}

void NearMisses::matched(std::string_view capture) {
    if (!capture.empty() && is_digit(capture.back())) {
        last_capture_ = capture;
    }
}

bool NearMisses::would_match(std::string_view text, std::size_t from, NearMiss& miss,
                             std::size_t end, std::string_view unit) {
    const std::string_view after =
        Span{end, character_start(text, std::min(end + context, text.size()))}.of(text);
    if (unit.empty() && !fits_before(prepared_->outline, after)) {
        return false;
    }
    Pattern& pattern = prepared_->pattern;
    const std::size_t begin = miss.at - padding_at(text, miss.at, pattern.place);
    const std::string_view before = text_before(text, begin);
    const std::size_t taken =
        before.size() - std::min(before.size(), begin - std::min(begin, from));
    static std::string trial;
    const auto takes = [&](Span place) {
        for (std::size_t at = taken; at <= place.begin && pattern.regex.search(trial, at);) {
            if (pattern.regex.group(pattern.group) == place) {
                miss.step = step_of_match(pattern, trial);
                return true;
            }
            at = std::max(pattern.regex.group(0).value_or(Span{}).end,
                          character_start(trial, at + 1));
        }
        return false;
    };
    for (const std::string_view number : {std::string_view(last_capture_), {"1.0"}, {"1"}}) {
        trial.assign(before).append(number).append(unit).append(after);
        if (takes({before.size(), before.size() + number.size()})) {
            return true;
        }
        if (!pattern.place.has_other_numbers) {
            continue;
        }
        trial = before.substr(0, taken);
        append_plain(trial, before.substr(taken), number);
        const Span place{trial.size(), trial.size() + number.size()};
        append_plain(trial.append(number).append(unit), after, number);
        if (takes(place)) {
            return true;
        }
    }
    return false;
}

std::optional<NearMiss> NearMisses::as_number(std::string_view text, std::size_t from,
                                              NearMiss miss) {
    const Pattern& pattern = prepared_->pattern;
    Quantity& quantity = miss.value.quantity;
    const std::string_view digits = Span{miss.at, quantity.number_end}.of(text);
    const bool is_plain = digits.find_first_not_of("0123456789.") == std::string_view::npos &&
                          padding_at(text, miss.at, pattern.place) == 0;
    const bool has_label = !pattern.place.label.empty();
    // What follows the number is tried as a part of the value, and then as spelled by the regex.
    for (std::size_t tried = 0;
         const std::size_t end : {quantity.end, quantity.suffix_end, quantity.number_end}) {
        const bool only_digits = is_plain && end == quantity.number_end;
        if (std::exchange(tried, end) == end ||
            (only_digits && (!has_label || prepared_->takes_any_number)) ||
            !would_match(text, from, miss, end)) {
            continue;
        }
        const bool spelled = pattern.place.after == Neighbour::literal;
        if (end < quantity.end && spelled && !quantity.compound) {
            quantity.unit = nullptr;
            quantity.suffix = end < quantity.suffix_end ? '\0' : quantity.suffix;
        }
        // A group such as `(\d+\.\d+)` may be meant to pass over whole numbers.
        miss.value.kind = only_digits && is_digits(digits) ? Kind::text : Kind::number;
        return miss;
    }
    // The regex may spell out its unit in order to pass over such a line, so this is only a doubt.
    if (!prepared_->spelled_unit.empty() && quantity.unit && pattern.unit &&
        convert(1, *quantity.unit, *pattern.unit) &&
        would_match(text, from, miss, quantity.end, prepared_->spelled_unit)) {
        miss.value.kind = Kind::text;
        return miss;
    }
    return std::nullopt;
}

std::optional<NearMiss> NearMisses::as_text(std::string_view text, std::size_t from,
                                            NearMiss miss) {
    const NumberPlace& place = prepared_->pattern.place;
    const std::string_view before = text_before(text, miss.at);
    const std::size_t last = before.find_last_not_of(blanks);
    const bool has_colon = last != std::string_view::npos && is_any(before[last], ":=");
    const std::size_t end = miss.value.quantity.end;
    if (ends_line(text, miss.at)) {
        // `loss: ` lacks its value, but `loss:` may be a heading.
        miss.value.kind = has_colon && !before.ends_with(':') ? Kind::missing : Kind::text;
    } else if (end == miss.at) {
        return std::nullopt;
    }
    // A dash or a word such as `error` is no value unless a colon introduces it.
    const std::string_view word = Span{miss.at, end}.of(text);
    const bool is_call = contains(word, "(") && is_letter(word[0]);
    const bool is_prose = !is_call && !listed(lower(word), "n/a none null");
    if (place.label.empty() || place.before == Neighbour::anything ||
        (!has_colon && (miss.value.kind == Kind::text || is_prose))) {
        return std::nullopt;
    }
    const std::string& unit = prepared_->spelled_unit;
    return would_match(text, from, miss, end) ||
                   (!unit.empty() && would_match(text, from, miss, end, unit))
               ? std::optional(miss)
               : std::nullopt;
}

std::optional<NearMiss> NearMisses::at_place(std::string_view text, std::size_t from,
                                             std::size_t at) {
    const char c = at < text.size() ? text[at] : '\n';
    if (blank_bytes.has(c) || is_continuation(c) ||
        (is_digit(c) && prepared_->takes_any_digit &&
         padding_at(text, at, prepared_->pattern.place) == 0) ||
        !can_start_value(text, at) || !fits_after(prepared_->outline, text_before(text, at))) {
        return std::nullopt;
    }
    // Without a word of the regex nearby, trying the regex is a waste of time.
    const Span near{std::max(from, at - std::min(at, context)),
                    std::min(at + context, text.size())};
    if (prepared_->any_word.find(text, near) >= near.end) {
        return std::nullopt;
    }
    const NearMiss miss{read_log_value(text, at), at, {}};
    return miss.value.is_number() ? as_number(text, from, miss) : as_text(text, from, miss);
}

std::optional<NearMiss> NearMisses::first(std::string_view text, std::size_t from, Span span) {
    const std::size_t stop = span.end + (span.end == text.size() ? 1 : 0);
    const Span reach{
        std::max(std::min(from, span.begin), span.begin - std::min(span.begin, context)),
        std::min(span.end + context, text.size())};
    if (prepared_->any_word.find(text, reach) >= reach.end) {
        return std::nullopt;
    }
    const std::size_t length = prepared_->outline.before.size();
    for (std::size_t at = span.begin; at < stop; ++at) {
        if (auto miss = at_place(text, std::min(from, at), at)) {
            return miss;
        }
        // Only white space can stand between the outline's text and the value.
        if (length > 0 && at < text.size() && !is_any(text[at], spaces)) {
            const Span ahead{at + 1 - std::min(at + 1, length), span.end};
            at = std::max(at, prepared_->text_before.find(text, ahead) + length - 1);
        }
    }
    return std::nullopt;
}

std::optional<NearMiss> NearMisses::last(std::string_view text, std::size_t from, Span span) {
    std::optional<NearMiss> found;
    // A near miss has a clue within reach, so the text that is far from all clues is left out.
    const Finder& clue = prepared_->outline.clues[0].words;
    while (span.begin < span.end) {
        const std::size_t word = clue.find(text, span.begin - std::min(span.begin, context));
        const std::size_t begin = std::max(span.begin, word - std::min(word, context));
        if (word == text.size() || begin >= span.end) {
            break;
        }
        const std::size_t end = std::min(std::max(word, span.begin) + (2 * context), span.end);
        for (Span rest{begin, end}; rest.begin < end;) {
            const auto miss = first(text, from, rest);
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
