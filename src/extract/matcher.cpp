#include "extract/matcher.hpp"

#include "extract/lines.hpp"
#include "util/unicode.hpp"

#include <utility>

namespace ztune {
namespace {

/// The longest match that is sure to be found, within a line and across lines.
constexpr std::size_t line_reach = std::size_t{6} << 20U;
constexpr std::size_t multiline_reach = std::size_t{1} << 20U;
/// How much text before a search is kept, for lookbehinds and near misses.
constexpr std::size_t context = NearMisses::context;

} // namespace

Matcher::Matcher(const Reading& reading, const StopEarly& early, StudyUnit study)
    : reading_(reading), prepared_(Prepared::of(reading.regex)),
      clue_(prepared_->outline.clues.data()),
      readings_(reading, prepared_->pattern, early, std::move(study)), misses_(*prepared_),
      nearest_(prepared_->words) {}

std::size_t Matcher::feed(std::string_view text, Redraws redraws) {
    redraws_ = redraws;
    std::size_t used = 0;
    if (!is_done()) {
        used = reading_.multiline ? feed_across_lines(text) : feed_lines(text);
        make_room();
        if (is_done()) {
            forget_pending();
        }
        give_back_room(pending_);
    }
    return tally().has_enough() ? used : text.size();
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
    if (tally().count() == 0) {
        nearest_.consider(lines.substr(first));
    }
    if (pending_.empty()) {
        pending_is_redrawn_ = redraws_.has(text.data() + lines.size());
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
    while (word < lines.size() && word >= end && !tally().has_enough()) {
        const Frame::Match match = frame.match(lines, word);
        if (match.end == 0 || !is_usual(lines, match.group.end)) {
            break;
        }
        readings_.add_as_it_is(match.number, {}, [&] { return is_redrawn(lines, word); });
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
    if (tally().count() == 0 && !reading_.multiline) {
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
            step(subject, match);
            word = clue_->words.find(text, line.begin + resume_);
        }
        if (!is_done() && reading_.multiline) {
            hold_near_miss(subject, {std::min(passed_.end, stop), stop});
        } else if (!is_done() && (word < line.end || clue_->words.is_everywhere())) {
            take_near_misses(subject, stop);
        }
    } catch (const Error& error) {
        give_up(error, subject);
    }
    return word;
}

void Matcher::take_near_misses(std::string_view text, std::size_t stop) {
    for (Span rest{passed_.end, stop}; rest.begin <= stop && !is_done();) {
        const auto miss = misses_.first(text, rest.begin, rest);
        if (!miss) {
            break;
        }
        add(miss->value, {text, miss->at, miss->step});
        rest.begin = std::max(miss->value.quantity.end, character_start(text, miss->at + 1));
    }
}

void Matcher::hold_near_miss(std::string_view text, Span span) {
    if (auto miss = misses_.last(text, passed_.begin, span)) {
        held_line_ = line_around(text, miss->at);
        held_miss_ = std::move(miss);
    }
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
            step(lines, match);
            if (tally().has_enough()) {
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
            hold_near_miss(lines, {passed_.end, ripe});
            passed_.end = ripe;
        }
    } catch (const Error& error) {
        give_up(error, lines);
    }
    return lines.size();
}

void Matcher::step(std::string_view text, Span match) {
    const Pattern& pattern = prepared_->pattern;
    const Span group = pattern.regex.group(pattern.group).value_or(Span{match.begin, match.begin});
    const auto [number, length] = clear_number(text, group.begin);
    std::size_t end = match.end;
    if (length > 0 && group.begin + length == group.end && is_usual(text, group.end) &&
        (pattern.place.before != Neighbour::anything || !may_start_earlier(text, group.begin))) {
        readings_.add_as_it_is(number, step_of_match(pattern, text),
                               [&] { return is_redrawn(text, group.begin); });
        misses_.matched(group.of(text));
    } else {
        end =
            std::max(end, take_unusual(text, {match, group, std::min(passed_.begin, group.begin)}));
    }
    held_miss_.reset();
    resume_ = std::max(end, character_start(text, std::max(match.begin, resume_) + 1));
    passed_ = {resume_, resume_};
}

inline bool Matcher::is_usual(std::string_view text, std::size_t end) const {
    if (!may_go_on(text, end) || prepared_->pattern.place.after == Neighbour::literal) {
        return bare_is_usual_;
    }
    for (const char c : usual_tail_) {
        if (c != (end < text.size() ? text[end] : '\n')) {
            return false;
        }
        ++end;
    }
    return !usual_tail_.empty();
}

std::size_t Matcher::take_unusual(std::string_view text, const Capture& capture) {
    const Pattern& pattern = prepared_->pattern;
    const LogValue value = read_capture(text, capture, pattern.place);
    add(value, {text, capture.group.begin, step_of_match(pattern, text)});
    if (!value.is_number()) {
        return 0;
    }
    const Quantity& quantity = value.quantity;
    const Span tail{quantity.number_end, quantity.decided_at};
    // After any other character, more digits could follow.
    const bool is_word = tail.begin < text.size() &&
                         (is_letter(text[tail.begin]) || is_any(text[tail.begin], " \t/(["));
    if (tail.end > 0 && is_word && readings_.leaves_alone(quantity)) {
        usual_tail_ = tail.of(text);
        usual_tail_.resize(tail.end - tail.begin, '\n');
    }
    misses_.matched(capture.group.of(text));
    return quantity.number_end;
}

void Matcher::add(const LogValue& value, const Origin& origin) {
    readings_.add(value, origin, [&] { return is_redrawn(origin.text, origin.at); });
    bare_is_usual_ = readings_.leaves_alone({});
    usual_tail_.clear();
}

bool Matcher::is_redrawn(std::string_view text, std::size_t at) const {
    if (reading_.multiline) {
        return false;
    }
    return text.data() == pending_.data() ? pending_is_redrawn_
                                          : redraws_.has(text.data() + line_start(text, at));
}

void Matcher::give_up(const Error& error, std::string_view text) {
    gave_up_ = fmt::format("the regex gave up ({}) near: {}; make it backtrack less", error.what(),
                           line_around(text, resume_));
}

std::string Matcher::no_match_message() const {
    Strings lines = nearest_.lines();
    for (std::string& line : lines) {
        line = "'" + excerpt(line) + "'";
    }
    return fmt::format("'{}' matched nothing{}{}{}", reading_.regex,
                       lines.size() == 1 ? "; the nearest line is " : "",
                       lines.size() > 1 ? "; the nearest lines are " : "", join(lines, ", "));
}

std::optional<double> Matcher::value() const {
    return gave_up_.empty() ? readings_.value() : std::nullopt;
}

Found Matcher::finish() {
    const bool enough = tally().has_enough();
    end_pending();
    if (auto miss = std::exchange(held_miss_, {}); miss && !is_done()) {
        // Earlier near misses were not kept, so this one is a reading only if the last is taken.
        if (reading_.take != Take::last && miss->value.is_number()) {
            miss->value.kind = LogValue::Kind::text;
        }
        add(miss->value, {held_line_, 0, miss->step});
    }
    Found found = readings_.finish();
    found.enough = enough;
    if (!gave_up_.empty()) {
        found.value.reset();
        found.caveats.clear();
        found.problem = gave_up_;
    } else if (!found.value && found.problem.empty()) {
        found.problem = no_match_message();
    }
    return found;
}

} // namespace ztune
