#include "extract/near_misses.hpp"

#include "extract/lines.hpp"

namespace ztune {
namespace {

constexpr std::size_t longest_compared = 256;

/// The runs of letters and digits that stand for themselves in a regex.
Strings plain_words(const std::string& regex) {
    Regex token(R"(\\.|\[(?:\\.|[^\]])*\]|\{[^}]*\}|\(\?P?<\w+>|([A-Za-z][A-Za-z0-9]*))");
    Strings words;
    for (std::size_t at = 0; token.search(regex, at); at = token.group(0).value_or(Span{}).end) {
        if (const auto word = token.group(1)) {
            words.emplace_back(word->of(regex));
        }
    }
    return words;
}

/// The next match that starts within `span`, which then begins after it.
std::optional<Span> next_in(Regex& regex, std::string_view text, Span& span) {
    const auto found =
        span.begin < span.end && regex.search(text, span.begin) ? regex.group(0) : std::nullopt;
    if (!found || found->begin >= span.end) {
        return std::nullopt;
    }
    span.begin = found->end;
    return found;
}

std::string with_each_replaced(Regex& regex, std::string_view text, std::string_view by) {
    std::string result;
    std::size_t at = 0;
    Span rest{0, text.size()};
    while (const auto word = next_in(regex, text, rest)) {
        result.append(Span{at, word->begin}.of(text)).append(by);
        at = word->end;
    }
    return result.append(text.substr(at));
}

} // namespace

NearMisses::NearMisses(const std::string& regex)
    : pattern_(compile_pattern(regex)), not_finite_word_(R"([-+]?\b(?i:nan|inf|infinity)\b)"),
      unusual_number_(R"((?<![\w.,])(?:-[0-9]|[0-9][0-9.]*+(?=,[0-9]|[eE][-+]?[0-9])))"
                      R"((?:[0-9.]|,[0-9])*+(?:[eE][-+]?[0-9]+)?)") {
    for (const std::string& word : plain_words(regex)) {
        longest_word_ = word.size() > longest_word_.size() ? word : longest_word_;
        words_.push_back(lower(word));
    }
}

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
    const Span before{character_start(text, word.begin - std::min(word.begin, context)),
                      word.begin};
    const Span after{word.end, character_start(text, std::min(word.end + context, text.size()))};
    for (const std::string_view number : {std::string_view(last_capture_), {"1.0"}, {"1"}}) {
        // When the loss diverges, so does the rest of its line.
        std::string trial = with_each_replaced(not_finite_word_, before.of(text), number);
        const Span place{trial.size(), trial.size() + number.size()};
        trial.append(number).append(with_each_replaced(not_finite_word_, after.of(text), number));
        for (std::size_t at = 0; at <= place.begin && pattern_.regex.search(trial, at);) {
            if (pattern_.regex.group(pattern_.group) == place) {
                return true;
            }
            at = std::max(pattern_.regex.group(0).value_or(Span{}).end,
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
    look(text, span, text.substr(from));
}

void NearMisses::look(std::string_view text, Span span, std::string_view around) {
    for (Span rest = span; !ends_not_finite_;) {
        const auto word = next_in(not_finite_word_, text, rest);
        if (!word) {
            break;
        }
        if (would_match(text, *word)) {
            ends_not_finite_ = true;
            not_finite_ = line_around(text, word->begin);
        }
    }
    // Such numbers are on most lines of some logs, so only likely lines are tried.
    const bool likely = other_number_.empty() && contains(around, longest_word_);
    for (Span rest = span; likely && other_number_.empty();) {
        const auto word = next_in(unusual_number_, text, rest);
        if (!word) {
            break;
        }
        other_number_ = would_match(text, *word) ? line_around(text, word->begin) : "";
    }
}

void NearMisses::consider(std::string_view line) {
    line = line.substr(0, character_start(line, std::min(longest_compared, line.size())));
    const std::string lowered = lower(line);
    std::size_t score = std::ranges::any_of(line, is_digit) ? 1 : 0;
    for (const std::string& word : words_) {
        score += contains(lowered, word) ? 2 * word.size() : 0;
    }
    if (score >= nearest_score_ && !trim(line).empty()) {
        nearest_score_ = score;
        nearest_ = trim(line);
    }
}

} // namespace ztune
