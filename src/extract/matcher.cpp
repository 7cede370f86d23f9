#include "extract/matcher.hpp"

#include "extract/capture.hpp"
#include "extract/lines.hpp"
#include "util/unicode.hpp"

#include <limits>

namespace ztune {
namespace {

/// The longest match that is sure to be found, within a line and across lines.
constexpr std::size_t line_reach = std::size_t{6} << 20U;
constexpr std::size_t multiline_reach = std::size_t{1} << 20U;
/// How much text before a search is kept, for lookbehinds and near misses.
constexpr std::size_t context = NearMisses::context;

} // namespace

Matcher::Matcher(const Reading& reading, const StopEarly& early)
    : reading_(reading), prepared_(Prepared::of(reading.regex)),
      clue_(prepared_->outline.clues.data()), tally_(reading, early), misses_(*prepared_),
      nearest_(prepared_->words) {}

std::size_t Matcher::feed(std::string_view text) {
    std::size_t used = 0;
    if (!is_done()) {
        used = reading_.multiline ? feed_across_lines(text) : feed_lines(text);
        make_room();
        if (is_done()) {
            forget_pending();
        }
        give_back_room(pending_);
    }
    return tally_.has_enough() ? used : text.size();
}

std::size_t Matcher::feed_lines(std::string_view text) {
    const std::string_view lines = text.substr(0, line_start(text, text.size()));
    std::size_t first = 0;
    if (!pending_.empty() && !lines.empty()) {
        first = next_line(lines, 0);
        pending_.append(lines.substr(0, first - 1));
        end_pending();
    }
    const std::size_t used = is_done() ? first : scan_lines(lines, first);
    if (tally_.count() == 0) {
        nearest_.consider(lines.substr(first));
    }
    pending_.append(is_done() ? "" : text.substr(lines.size()));
    return used;
}

std::size_t Matcher::scan_lines(std::string_view lines, std::size_t at) {
    const Outline& outline = prepared_->outline;
    for (std::size_t word = clue_->words.find(lines, at); word < lines.size() && !is_done();) {
        if (outline.frame && clue_ == outline.clues.data()) {
            const std::size_t end = take_framed(*outline.frame, lines, word);
            if (is_done() || word == lines.size()) {
                return next_line(lines, end);
            }
            resume_ = end - std::min(end, line_start(lines, word));
            passed_ = {resume_, resume_};
            word = std::max(word, end);
        }
        const Span line{line_start(lines, word), line_end(lines, word)};
        const Clue* const used = clue_;
        word = scan(lines, line, line.end - line.begin, word);
        at = line.end + 1;
        if (resume_ == 0) {
            // Another clue may be rarer, and the rarest keeps its turn the longest.
            clue_ = clue_ == &outline.clues.back() ? outline.clues.data() : clue_ + 1;
        } else if (outline.frame) {
            clue_ = outline.clues.data();
        }
        if (clue_ != used || word < at) {
            word = clue_->words.find(lines, at);
        }
        resume_ = 0;
        passed_ = {};
    }
    return at;
}

std::size_t Matcher::take_framed(const Frame& frame, std::string_view lines, std::size_t& word) {
    Span last;
    std::size_t end = 0;
    while (word < lines.size() && word >= end && !tally_.has_enough()) {
        const Frame::Match match = frame.match(lines, word);
        if (match.end == 0) {
            break;
        }
        tally_.add(match.number);
        last = match.group;
        end = match.end;
        word = clue_->words.find(lines, word + 1);
    }
    if (end > 0) {
        misses_.matched(last.of(lines));
    }
    return end;
}

std::size_t Matcher::feed_across_lines(std::string_view text) {
    const std::size_t held = pending_.size();
    const std::size_t whole = line_start(text, text.size());
    pending_.append(text);
    if (whole == 0) {
        return 0;
    }
    const std::size_t used = scan_growing(std::string_view(pending_).substr(0, held + whole));
    drop(passed_.end - std::min(passed_.end, context));
    return used - std::min(used, held);
}

void Matcher::end_pending() {
    scan_pending(pending_.size());
    if (tally_.count() == 0 && !reading_.multiline) {
        nearest_.consider(pending_);
    }
    forget_pending();
}

void Matcher::forget_pending() {
    pending_.clear();
    resume_ = 0;
    passed_ = {};
}

void Matcher::make_room() {
    const std::size_t reach = reading_.multiline ? multiline_reach : line_reach;
    if (pending_.size() < reach + multiline_reach) {
        return;
    }
    const std::size_t stop = character_start(pending_, pending_.size() - reach);
    scan_pending(stop);
    resume_ = std::max(resume_, stop);
    passed_ = {resume_, resume_};
    drop(resume_ - context);
}

void Matcher::drop(std::size_t count) {
    count = character_start(pending_, count);
    pending_.erase(0, count);
    resume_ -= count;
    passed_ = {passed_.begin - std::min(passed_.begin, count), passed_.end - count};
}

void Matcher::scan_pending(std::size_t stop) {
    scan(pending_, {0, pending_.size()}, stop, clue_->words.find(pending_, resume_));
}

std::size_t Matcher::scan(std::string_view text, Span line, std::size_t stop, std::size_t word) {
    Regex& regex = prepared_->pattern.regex;
    const std::string_view subject = line.of(text);
    try {
        while (word < line.end && resume_ < stop && !is_done() &&
               regex.search(subject, clue_->start(subject, resume_, word - line.begin))) {
            const Span match = regex.group(0).value_or(Span{resume_, resume_});
            if (match.begin >= stop) {
                break;
            }
            step(subject, match, stop);
            word = clue_->words.find(text, line.begin + resume_);
        }
        if (!is_done() && may_miss(text, line, stop, word)) {
            misses_.passed_over(subject, passed_.begin, {std::min(passed_.end, stop), stop});
        }
    } catch (const Error& error) {
        give_up(error, subject);
    }
    return word;
}

bool Matcher::may_miss(std::string_view text, Span line, std::size_t stop, std::size_t word) const {
    const Span rest{line.begin + passed_.begin, line.begin + stop + 1};
    if (reading_.multiline || rest.end > text.size()) {
        return true;
    }
    if (prepared_->outline.before == "\n") {
        static constexpr ByteSet number_starts("0123456789+-nNiI \t\v\f");
        return number_starts.has(text[line.begin]);
    }
    const bool needs_clue = clue_->follows_number || (clue_->leads_number && passed_.begin > 0 &&
                                                      is_digit(text[rest.begin - 1]));
    return (word < line.end || !needs_clue) && prepared_->signs_of_miss.find(text, rest) < rest.end;
}

bool Matcher::search_growing(std::string_view lines, std::size_t& at) {
    at = clue_->start(lines, at, clue_->words.find(lines, at));
    return at < lines.size() && prepared_->pattern.regex.search_growing(lines, at);
}

std::size_t Matcher::scan_growing(std::string_view lines) {
    try {
        while (resume_ < lines.size() && search_growing(lines, resume_)) {
            const Span match = prepared_->pattern.regex.group(0).value_or(Span{resume_, resume_});
            std::size_t from = resume_;
            if (match.begin >= lines.size()) {
                resume_ = lines.size();
                break;
            }
            step(lines, match, lines.size());
            if (tally_.has_enough()) {
                // The first line that settles the match is the same however the log was cut.
                std::size_t end = next_line(lines, resume_ - 1);
                while (end < lines.size() && !search_growing(lines.substr(0, end), from)) {
                    end = next_line(lines, end);
                }
                return end;
            }
        }
        const std::size_t ripe =
            line_start(lines, std::min(resume_, lines.size() - std::min(lines.size(), context)));
        if (ripe > passed_.end) {
            misses_.passed_over_so_far(lines, passed_.begin, {passed_.end, ripe});
            passed_.end = ripe;
        }
    } catch (const Error& error) {
        give_up(error, lines);
    }
    return lines.size();
}

void Matcher::step(std::string_view text, Span match, std::size_t stop) {
    if (!take(text, match)) {
        // Later lines may not have come yet, so they never have a say.
        std::string_view seen = text.substr(0, character_start(text, match.end + (2 * context)));
        seen = seen.substr(0, next_line(seen, std::max(match.end, match.begin + 1) - 1));
        misses_.passed_over(seen, passed_.begin,
                            {passed_.end, std::min({match.end + 1, stop, seen.size()})});
    }
    resume_ = std::max(match.end, character_start(text, std::max(match.begin, resume_) + 1));
    passed_ = {resume_, resume_};
}

void Matcher::give_up(const Error& error, std::string_view text) {
    gave_up_ = fmt::format("the regex gave up ({}) near: {}; make it backtrack less", error.what(),
                           line_around(text, resume_));
}

bool Matcher::take(std::string_view text, Span match) {
    const Pattern& pattern = prepared_->pattern;
    const Span group = pattern.regex.group(pattern.group).value_or(Span{match.begin, match.begin});
    const auto [number, length] = clear_number(text, group.begin, match.end <= group.end);
    if (length == 0 || group.begin + length != group.end) {
        return take_unclear(text, match, group);
    }
    tally_.add(number);
    misses_.matched(group.of(text));
    return true;
}

bool Matcher::take_unclear(std::string_view text, Span match, Span group) {
    const Capture capture = read_capture(text, match, group);
    if (capture.number) {
        tally_.add(*capture.number);
        misses_.matched(group.of(text));
    }
    const auto note = [&](bool applies, std::string& line) {
        if (applies && line.empty()) {
            line =
                fmt::format("'{}' in: {}", excerpt(group.of(text)), line_around(text, group.begin));
        }
    };
    note(capture.partial, partial_line_);
    note(!capture.number, not_number_line_);
    note(capture.thousands_comma, thousands_line_);
    decimal_commas_ = decimal_commas_ || capture.decimal_comma;
    return capture.number.has_value();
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
    Strings lines = nearest_.lines();
    for (std::string& line : lines) {
        line = "'" + excerpt(line) + "'";
    }
    return fmt::format("'{}' matched nothing{}{}{}", reading_.regex,
                       lines.size() == 1 ? "; the nearest line is " : "",
                       lines.size() > 1 ? "; the nearest lines are " : "", join(lines, ", "));
}

bool Matcher::ends_not_finite() const {
    return misses_.ends_not_finite() && gave_up_.empty() &&
           (reading_.take == Take::last || tally_.count() == 0);
}

std::optional<double> Matcher::value() const {
    if (ends_not_finite()) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    return gave_up_.empty() ? tally_.result() : std::nullopt;
}

Found Matcher::finish() {
    const bool enough = tally_.has_enough();
    end_pending();
    Found found{tally_.count(), value(), {}, {}, enough, tally_.kept()};
    if (ends_not_finite()) {
        ++found.readings;
        return found;
    }
    if (!found.value) {
        found.problem = problem();
        return found;
    }
    const auto warn = [&](std::string_view what, const std::string& line) {
        if (!line.empty()) {
            found.caveats.push_back({Caveat::Kind::skipped_line,
                                     fmt::format("'{}' {} {}", reading_.regex, what, line)});
        }
    };
    warn("took only part of a number:", partial_line_);
    warn("captured text that is not a number, which was passed over:", not_number_line_);
    warn("passed over a value that is not finite:", misses_.not_finite());
    warn("passed over a number that {number} would take:", misses_.other_number());
    warn("met decimal commas, yet took this comma for thousands:",
         decimal_commas_ ? thousands_line_ : "");
    return found;
}

} // namespace ztune
