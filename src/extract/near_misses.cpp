#include "extract/near_misses.hpp"

#include "extract/lines.hpp"

#include <tuple>

namespace ztune {
namespace {

bool has_at(std::string_view text, std::size_t at, std::string_view lowered) {
    return at <= text.size() &&
           std::ranges::equal(text.substr(at, lowered.size()), lowered, [](char c, char wanted) {
               return (is_letter(c) ? c | ('a' - 'A') : c) == wanted;
           });
}

/// The next `nan`, `inf` or `infinity`, with its sign, that starts within `span`, which then begins
/// after it.
std::optional<Span> next_not_finite(std::string_view text, Span& span) {
    static const Finder starts({"nan", "inf"});
    const std::size_t stop = std::min(span.end + 1, text.size());
    for (std::size_t at = span.begin; (at = starts.find(text, {at, stop})) < stop; ++at) {
        const bool has_sign = at > span.begin && (text[at - 1] == '-' || text[at - 1] == '+');
        const Span word{has_sign ? at - 1 : at, at + (has_at(text, at, "infinity") ? 8 : 3)};
        if (word.begin < span.end && (at == 0 || !is_name_char(text[at - 1])) &&
            (word.end == text.size() || !is_name_char(text[word.end]))) {
            span.begin = word.end;
            return word;
        }
    }
    return std::nullopt;
}

/// The same for a number with a minus sign, a comma or an exponent.
std::optional<Span> next_unusual(std::string_view text, Span& span) {
    static Regex unusual(R"((?<![\w.,])(?:-[0-9]|[0-9][0-9.]*+(?=,[0-9]|[eE][-+]?[0-9])))"
                         R"((?:[0-9.]|,[0-9])*+(?:[eE][-+]?[0-9]+)?)");
    const std::size_t end = character_start(text, span.end + NearMisses::context);
    const auto found = span.begin < span.end && unusual.search(text.substr(0, end), span.begin)
                           ? unusual.group(0)
                           : std::nullopt;
    if (!found || found->begin >= span.end) {
        return std::nullopt;
    }
    span.begin = found->end;
    return found;
}

void append_finite(std::string& out, std::string_view text, std::string_view number) {
    std::size_t at = 0;
    Span rest{0, text.size()};
    while (const auto word = next_not_finite(text, rest)) {
        out.append(Span{at, word->begin}.of(text)).append(number);
        at = word->end;
    }
    out.append(text.substr(at));
}

/// Whether the pattern's number can stand between these texts.
bool fits(const Outline& outline, std::string_view before, std::string_view after) {
    constexpr std::string_view blanks = " \t\v\f";
    constexpr std::string_view spaces = " \t\v\f\n";
    const bool starts_line = outline.before == "\n";
    const bool ends_line = outline.after == "\n";
    const std::size_t end = before.find_last_not_of(starts_line ? blanks : spaces) + 1;
    if ((!starts_line || end > 0) && !has_at(before, end - outline.before.size(), outline.before)) {
        return false;
    }
    const std::size_t begin = after.find_first_not_of(ends_line ? blanks : spaces);
    return begin == std::string_view::npos ? ends_line || outline.after.empty()
                                           : has_at(after, begin, outline.after);
}

} // namespace

void NearMisses::matched(std::string_view capture) {
    ends_not_finite_ = false;
    if (settled_) {
        std::tie(not_finite_, other_number_) = *settled_;
        settled_.reset();
    }
    if (std::ranges::any_of(capture, is_digit)) {
        last_capture_ = capture;
    }
}

bool NearMisses::would_match(std::string_view text, Span word) {
    const std::string_view before =
        Span{character_start(text, word.begin - std::min(word.begin, context)), word.begin}.of(
            text);
    const std::string_view after =
        Span{word.end, character_start(text, std::min(word.end + context, text.size()))}.of(text);
    if (!fits(prepared_->outline, before, after)) {
        return false;
    }
    Pattern& pattern = prepared_->pattern;
    static std::string trial;
    for (const std::string_view number : {std::string_view(last_capture_), {"1.0"}, {"1"}}) {
        // When the loss diverges, so does the rest of its line.
        trial.clear();
        append_finite(trial, before, number);
        const Span place{trial.size(), trial.size() + number.size()};
        append_finite(trial.append(number), after, number);
        for (std::size_t at = 0; at <= place.begin && pattern.regex.search(trial, at);) {
            if (pattern.regex.group(pattern.group) == place) {
                return true;
            }
            at = std::max(pattern.regex.group(0).value_or(Span{}).end,
                          character_start(trial, at + 1));
        }
    }
    return false;
}

void NearMisses::passed_over(std::string_view text, std::size_t from, Span span) {
    settled_.reset();
    look(text, span, Span{std::min(from, span.begin), span.end}.of(text));
}

void NearMisses::passed_over_so_far(std::string_view text, std::size_t from, Span span) {
    if (!settled_) {
        settled_.emplace(not_finite_, other_number_);
    }
    // A near miss has a clue within reach, so the lines that are far from all are left out.
    const Finder& clue = prepared_->outline.clues[0].words;
    while (span.begin < span.end) {
        const std::size_t word = clue.find(text, span.begin - std::min(span.begin, context));
        const std::size_t begin = line_start(text, word - std::min(word, context));
        if (word == text.size() || begin >= span.end) {
            break;
        }
        const std::size_t end = next_line(text, std::max(word, span.begin) + context);
        look(text, {std::max(begin, span.begin), std::min(end, span.end)},
             Span{std::max(from, begin - std::min(begin, context)), end + context}.of(text));
        span.begin = end;
    }
}

void NearMisses::look(std::string_view text, Span span, std::string_view around) {
    for (Span rest = span; !ends_not_finite_;) {
        const auto word = next_not_finite(text, rest);
        if (!word) {
            break;
        }
        if (would_match(text, *word)) {
            ends_not_finite_ = true;
            not_finite_ = line_around(text, word->begin);
        }
    }
    // Such numbers are on most lines of some logs, so only likely lines are tried.
    const bool likely = other_number_.empty() && contains(around, prepared_->longest_word);
    for (Span rest = span; likely && other_number_.empty();) {
        const auto word = next_unusual(text, rest);
        if (!word) {
            break;
        }
        if (would_match(text, *word)) {
            other_number_ = line_around(text, word->begin);
        }
    }
}

} // namespace ztune
