#include "extract/matcher.hpp"

#include "extract/capture.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

#include <limits>

namespace ztune {
namespace {

/// The longest match that is sure to be found, within a line and across lines.
constexpr std::size_t line_reach = std::size_t{6} << 20U;
constexpr std::size_t multiline_reach = std::size_t{1} << 20U;
/// How much text around a place is kept for lookbehinds, or shown in a message.
constexpr std::size_t context = 256;
constexpr std::size_t shown = 80;

std::size_t character_start(std::string_view text, std::size_t at) {
    while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80) {
        ++at;
    }
    return at;
}

std::string line_around(std::string_view text, std::size_t at) {
    const std::size_t from = character_start(text, at - std::min(at, shown));
    const std::size_t begin = from + (text.substr(from, at - from).rfind('\n') + 1);
    const std::string_view rest = text.substr(begin, context);
    return excerpt(trim(rest.substr(0, rest.find('\n'))));
}

/// The runs of letters and digits that stand for themselves in a regex.
Strings plain_words(const std::string& regex) {
    Regex token(R"(\\.|\[(?:\\.|[^\]])*\]|\{[^}]*\}|\(\?P?<\w+>|([A-Za-z][A-Za-z0-9]*))");
    Strings words;
    for (std::size_t at = 0; token.search(regex, at); at = token.group(0).value_or(Span{}).end) {
        if (const auto word = token.group(1)) {
            words.push_back(lower(word->of(regex)));
        }
    }
    return words;
}

} // namespace

Matcher::Matcher(const Reading& reading)
    : reading_(reading), pattern_(compile_pattern(reading.regex)),
      not_finite_(R"([-+]?\b(?i:nan|inf|infinity)\b)"), tally_(reading),
      words_(plain_words(reading.regex)) {}

void Matcher::feed(std::string_view text) {
    if (!gave_up_.empty()) {
        return;
    }
    for (std::size_t end = 0;
         !reading_.multiline && (end = text.find('\n')) != std::string_view::npos;) {
        end_line(pending_.empty() ? text.substr(0, end) : pending_.append(text.substr(0, end)));
        text.remove_prefix(end + 1);
    }
    pending_.append(text);
    make_room();
}

void Matcher::end_line(std::string_view line) {
    scan(line, line.size());
    if (tally_.count() == 0 && !reading_.multiline) {
        note_if_nearest(line.substr(0, character_start(line, std::min(context, line.size()))));
    }
    pending_.clear();
    resume_ = 0;
}

void Matcher::make_room() {
    const std::size_t reach = reading_.multiline ? multiline_reach : line_reach;
    if (pending_.size() < reach + multiline_reach) {
        return;
    }
    const std::size_t stop = character_start(pending_, pending_.size() - reach);
    const std::size_t next = std::max(scan(pending_, stop), stop);
    const std::size_t kept = character_start(pending_, next - context);
    pending_.erase(0, kept);
    resume_ = next - kept;
}

std::size_t Matcher::scan(std::string_view text, std::size_t stop) {
    std::size_t at = resume_;
    try {
        while (gave_up_.empty() && at < stop && pattern_.regex.search(text, at)) {
            const Span match = pattern_.regex.group(0).value_or(Span{at, at});
            if (match.begin >= stop) {
                break;
            }
            const std::int64_t before = tally_.count();
            take(text);
            if (tally_.count() == before) {
                look_for_unmatched_nan(text, at, std::min(match.end + 1, stop));
            }
            at = std::max(match.end, character_start(text, std::max(match.begin, at) + 1));
        }
        look_for_unmatched_nan(text, at, stop);
    } catch (const Error& error) {
        gave_up_ = fmt::format("the regex gave up ({}) near: {}; make it backtrack less",
                               error.what(), line_around(text, at));
    }
    return at;
}

void Matcher::take(std::string_view text) {
    const auto group = pattern_.regex.group(pattern_.group);
    if (!group) {
        return;
    }
    const Capture capture = read_capture(text, *group);
    if (capture.number) {
        tally_.add(*capture.number);
        ends_with_unmatched_nan_ = false;
    }
    std::string& line = capture.number ? partial_line_ : not_number_line_;
    if ((capture.partial || !capture.number) && line.empty()) {
        line = fmt::format("'{}' in: {}", excerpt(group->of(text), shown),
                           line_around(text, group->begin));
    }
}

/// A pattern such as `loss=([0-9.]+)` passes over `loss=nan`, so that a run which diverged would
/// keep its last good value. It shows when a number in the word's place makes the pattern match.
void Matcher::look_for_unmatched_nan(std::string_view text, std::size_t from, std::size_t stop) {
    while (!ends_with_unmatched_nan_ && gave_up_.empty() && from < stop &&
           not_finite_.search(text, from)) {
        const Span word = not_finite_.group(0).value_or(Span{stop, stop});
        from = word.end;
        if (word.begin >= stop) {
            return;
        }
        const std::size_t begin =
            character_start(text, word.begin - std::min(word.begin, 4 * context));
        const std::size_t end = character_start(text, std::min(word.end + context, text.size()));
        for (const std::string_view number : {"1.0", "1", "1.0e+00"}) {
            const std::string trial = std::string(Span{begin, word.begin}.of(text))
                                          .append(number)
                                          .append(Span{word.end, end}.of(text));
            const Span place{word.begin - begin, word.begin - begin + number.size()};
            for (std::size_t at = 0; at <= place.begin && pattern_.regex.search(trial, at);) {
                if (pattern_.regex.group(pattern_.group) == place) {
                    ends_with_unmatched_nan_ = true;
                    unmatched_nan_line_ = line_around(text, word.begin);
                    return;
                }
                at = std::max(pattern_.regex.group(0).value_or(Span{}).end,
                              character_start(trial, at + 1));
            }
        }
    }
}

void Matcher::note_if_nearest(std::string_view line) {
    const std::string lowered = lower(line);
    std::size_t score = 0;
    for (const std::string& word : words_) {
        score += contains(lowered, word) ? 2 * word.size() : 0;
    }
    score += std::ranges::any_of(line, is_digit) ? 1U : 0U;
    if (score >= nearest_score_ && !trim(line).empty()) {
        nearest_score_ = score;
        nearest_line_ = line;
    }
}

std::string Matcher::problem() const {
    if (!gave_up_.empty()) {
        return gave_up_;
    }
    if (tally_.count() > 0) {
        return fmt::format("'{}' matched {} times, and skip drops {}", reading_.regex,
                           tally_.count(), reading_.skip);
    }
    if (!not_number_line_.empty()) {
        return fmt::format("'{}' captured no number, only {}", reading_.regex, not_number_line_);
    }
    return fmt::format("'{}' matched nothing{}", reading_.regex,
                       nearest_line_.empty()
                           ? ""
                           : "; the nearest line is '" + excerpt(trim(nearest_line_)) + "'");
}

Found Matcher::finish() {
    end_line(pending_);
    Found found{tally_.count(), gave_up_.empty() ? tally_.result() : std::nullopt, {}, {}};
    if (ends_with_unmatched_nan_ && gave_up_.empty() &&
        (reading_.take == Take::last || tally_.count() == 0)) {
        found.value = std::numeric_limits<double>::quiet_NaN();
        ++found.readings;
        return found;
    }
    if (!found.value) {
        found.problem = problem();
        return found;
    }
    const auto warn = [&](std::string_view what, const std::string& line) {
        if (!line.empty()) {
            found.warnings.push_back(fmt::format("'{}' {} {}", reading_.regex, what, line));
        }
    };
    warn("took only part of a number, which {number} would take whole:", partial_line_);
    warn("captured text that is not a number, which was passed over:", not_number_line_);
    warn("passed over a value that is not finite:", unmatched_nan_line_);
    return found;
}

} // namespace ztune
