#include "metrics/pattern_matcher.hpp"

#include "metrics/lines.hpp"
#include "util/unicode.hpp"

#include <utility>

namespace ztune {
namespace {

/// Matches up to these lengths are always found, within one line and across lines.
constexpr std::size_t max_line_match = std::size_t{6} << 20U;
constexpr std::size_t max_multiline_match = std::size_t{1} << 20U;
/// This much text is kept before the search position, for lookbehinds and near misses.
constexpr std::size_t lookbehind_size = NearMissFinder::context_size;

/// Frees a buffer's spare capacity if that is much larger than its contents.
void shrink_buffer(std::string& text) {
    constexpr std::size_t spare = 512;
    if (text.capacity() > (2 * text.size()) + spare) {
        text.shrink_to_fit();
    }
}

} // namespace

PatternMatcher::PatternMatcher(const MetricPattern& pattern, const StopEarly& stop_early,
                               StudyUnit study)
    : pattern_(pattern), compiled_(CachedPattern::get(pattern.regex)),
      literals_(compiled_->prefilter.literals.data()),
      readings_(pattern, compiled_->pattern, stop_early, std::move(study)), misses_(*compiled_),
      similar_lines_(compiled_->words) {}

std::size_t PatternMatcher::feed(std::string_view text, RedrawnLines redraws) {
    redraws_ = redraws;
    std::size_t used = 0;
    if (!is_done()) {
        used = pattern_.multiline ? feed_multiline(text) : feed_lines(text);
        limit_pending();
        if (is_done()) {
            clear_pending();
        }
        shrink_buffer(pending_);
    }
    return aggregator().has_enough() ? used : text.size();
}

std::size_t PatternMatcher::feed_lines(std::string_view text) {
    const std::string_view lines = text.substr(0, line_start(text, text.size()));
    std::size_t first = 0;
    if (!pending_.empty() && !lines.empty()) {
        first = next_line(lines, 0);
        pending_.append(lines.substr(0, first - 1));
        flush_pending();
    }
    const std::size_t used = is_done() ? first : scan_lines(lines, first);
    if (aggregator().count() == 0) {
        similar_lines_.feed(lines.substr(first));
    }
    if (pending_.empty()) {
        pending_is_redrawn_ = redraws_.has(text.data() + lines.size());
    }
    pending_.append(is_done() ? "" : text.substr(lines.size()));
    return used;
}

std::size_t PatternMatcher::scan_lines(std::string_view lines, std::size_t at) {
    const RegexPrefilter& prefilter = compiled_->prefilter;
    for (std::size_t word = literals_->words.find(lines, at); word < lines.size() && !is_done();) {
        if (prefilter.simple && literals_ == prefilter.literals.data()) {
            const std::size_t end = scan_simple(*prefilter.simple, lines, word);
            if (is_done() || word == lines.size()) {
                return next_line(lines, end);
            }
            resume_ = end - std::min(end, line_start(lines, word));
            unmatched_ = {resume_, resume_};
            word = std::max(word, end);
        }
        const Span line{line_start(lines, word), line_end(lines, word)};
        const RequiredLiterals* const used = literals_;
        word = scan(lines, line, line.end - line.begin, word);
        at = line.end + 1;
        if (resume_ == 0) {
            // The line did not match, so try the next literal. The rarest one stays in use longest.
            literals_ =
                literals_ == &prefilter.literals.back() ? prefilter.literals.data() : literals_ + 1;
        } else if (prefilter.simple) {
            literals_ = prefilter.literals.data();
        }
        if (literals_ != used || word < at) {
            word = literals_->words.find(lines, at);
        }
        resume_ = 0;
        unmatched_ = {};
    }
    return at;
}

std::size_t PatternMatcher::scan_simple(const SimplePattern& simple, std::string_view lines,
                                        std::size_t& word) {
    Span last;
    std::size_t end = 0;
    while (word < lines.size() && word >= end && !aggregator().has_enough()) {
        const SimplePattern::Match match = simple.match(lines, word);
        if (match.end == 0 || !needs_no_conversion(lines, match.group.end)) {
            break;
        }
        readings_.add_unconverted(match.number, {}, [&] { return is_redrawn(lines, word); });
        last = match.group;
        end = match.end;
        word = literals_->words.find(lines, word + 1);
    }
    if (end > 0) {
        misses_.note_capture(last.slice(lines));
    }
    return end;
}

std::size_t PatternMatcher::feed_multiline(std::string_view text) {
    const std::size_t old_size = pending_.size();
    const std::size_t lines_end = line_start(text, text.size());
    pending_.append(text);
    if (lines_end == 0) {
        return 0;
    }
    const std::size_t used =
        scan_partial(std::string_view(pending_).substr(0, old_size + lines_end));
    drop_pending(unmatched_.end - std::min(unmatched_.end, lookbehind_size));
    return used - std::min(used, old_size);
}

void PatternMatcher::flush_pending() {
    scan_pending(pending_.size());
    if (aggregator().count() == 0 && !pattern_.multiline) {
        similar_lines_.feed(pending_);
    }
    clear_pending();
}

void PatternMatcher::clear_pending() {
    pending_.clear();
    resume_ = 0;
    unmatched_ = {};
}

void PatternMatcher::limit_pending() {
    const std::size_t max_match = pattern_.multiline ? max_multiline_match : max_line_match;
    if (pending_.size() < max_match + max_multiline_match) {
        return;
    }
    const std::size_t stop = character_start(pending_, pending_.size() - max_match);
    scan_pending(stop);
    resume_ = std::max(resume_, stop);
    unmatched_ = {resume_, resume_};
    drop_pending(resume_ - lookbehind_size);
}

void PatternMatcher::drop_pending(std::size_t count) {
    count = character_start(pending_, count);
    pending_.erase(0, count);
    resume_ -= count;
    unmatched_ = {unmatched_.begin - std::min(unmatched_.begin, count), unmatched_.end - count};
}

void PatternMatcher::scan_pending(std::size_t stop) {
    scan(pending_, {0, pending_.size()}, stop, literals_->words.find(pending_, resume_));
}

std::size_t PatternMatcher::scan(std::string_view text, Span line, std::size_t stop,
                                 std::size_t word) {
    Regex& regex = compiled_->pattern.regex;
    const std::string_view subject = line.slice(text);
    try {
        while (
            word < line.end && resume_ < stop && !is_done() &&
            regex.search(subject, literals_->earliest_start(subject, resume_, word - line.begin))) {
            const Span match = regex.group(0).value_or(Span{resume_, resume_});
            if (match.begin >= stop) {
                break;
            }
            add_match(subject, match);
            word = literals_->words.find(text, line.begin + resume_);
        }
        if (!is_done() && pattern_.multiline) {
            hold_near_miss(subject, {std::min(unmatched_.end, stop), stop});
        } else if (!is_done() && (word < line.end || literals_->words.matches_everywhere())) {
            add_near_misses(subject, stop);
        }
    } catch (const Error& error) {
        record_regex_error(error, subject);
    }
    return word;
}

void PatternMatcher::add_near_misses(std::string_view text, std::size_t stop) {
    for (Span rest{unmatched_.end, stop}; rest.begin <= stop && !is_done();) {
        const auto miss = misses_.find_first(text, rest.begin, rest);
        if (!miss) {
            break;
        }
        add(miss->value, {text, miss->at, miss->step});
        rest.begin = std::max(miss->value.quantity.end, character_start(text, miss->at + 1));
    }
}

void PatternMatcher::hold_near_miss(std::string_view text, Span span) {
    if (auto miss = misses_.find_last(text, unmatched_.begin, span)) {
        held_line_ = line_excerpt(text, miss->at);
        held_miss_ = std::move(miss);
    }
}

bool PatternMatcher::search_partial(std::string_view lines, std::size_t& at) {
    at = literals_->earliest_start(lines, at, literals_->words.find(lines, at));
    return at < lines.size() && compiled_->pattern.regex.search_partial(lines, at);
}

std::size_t PatternMatcher::scan_partial(std::string_view lines) {
    try {
        while (resume_ < lines.size() && search_partial(lines, resume_)) {
            const Span match = compiled_->pattern.regex.group(0).value_or(Span{resume_, resume_});
            std::size_t from = resume_;
            if (match.begin >= lines.size()) {
                resume_ = lines.size();
                break;
            }
            add_match(lines, match);
            if (aggregator().has_enough()) {
                // Stop at the line that makes the match final, however the log was chunked.
                std::size_t end = next_line(lines, resume_ - 1);
                while (end < lines.size() && !search_partial(lines.substr(0, end), from)) {
                    end = next_line(lines, end);
                }
                return end;
            }
        }
        const std::size_t settled_end = line_start(
            lines, std::min(resume_, lines.size() - std::min(lines.size(), lookbehind_size)));
        if (settled_end > unmatched_.end) {
            hold_near_miss(lines, {unmatched_.end, settled_end});
            unmatched_.end = settled_end;
        }
    } catch (const Error& error) {
        record_regex_error(error, lines);
    }
    return lines.size();
}

void PatternMatcher::add_match(std::string_view text, Span match) {
    const CompiledPattern& pattern = compiled_->pattern;
    const Span group = pattern.regex.group(pattern.group).value_or(Span{match.begin, match.begin});
    const auto [number, length] = parse_isolated_number(text, group.begin);
    std::size_t end = match.end;
    if (length > 0 && group.begin + length == group.end && needs_no_conversion(text, group.end) &&
        (pattern.context.before != AdjacentText::anything ||
         !may_start_earlier(text, group.begin))) {
        readings_.add_unconverted(number, captured_step(pattern, text),
                                  [&] { return is_redrawn(text, group.begin); });
        misses_.note_capture(group.slice(text));
    } else {
        end = std::max(end,
                       add_capture(text, {match, group, std::min(unmatched_.begin, group.begin)}));
    }
    held_miss_.reset();
    resume_ = std::max(end, character_start(text, std::max(match.begin, resume_) + 1));
    unmatched_ = {resume_, resume_};
}

inline bool PatternMatcher::needs_no_conversion(std::string_view text, std::size_t end) const {
    if (!may_have_suffix(text, end) || compiled_->pattern.context.after == AdjacentText::literal) {
        return bare_is_identity_;
    }
    for (const char c : identity_suffix_) {
        if (c != (end < text.size() ? text[end] : '\n')) {
            return false;
        }
        ++end;
    }
    return !identity_suffix_.empty();
}

std::size_t PatternMatcher::add_capture(std::string_view text, const Capture& capture) {
    const CompiledPattern& pattern = compiled_->pattern;
    const LogValue value = read_capture(text, capture, pattern.context);
    add(value, {text, capture.group.begin, captured_step(pattern, text)});
    if (!value.is_number()) {
        return 0;
    }
    const Quantity& quantity = value.quantity;
    const Span tail{quantity.number_end, quantity.lookahead_end};
    // After any other character, more digits of the value could follow.
    const bool is_word = tail.begin < text.size() &&
                         (is_letter(text[tail.begin]) || is_any(text[tail.begin], " \t/(["));
    if (tail.end > 0 && is_word && readings_.is_identity(quantity)) {
        identity_suffix_ = tail.slice(text);
        identity_suffix_.resize(tail.end - tail.begin, '\n');
    }
    misses_.note_capture(capture.group.slice(text));
    return quantity.number_end;
}

void PatternMatcher::add(const LogValue& value, const ReadingContext& origin) {
    readings_.add(value, origin, [&] { return is_redrawn(origin.text, origin.at); });
    bare_is_identity_ = readings_.is_identity({});
    identity_suffix_.clear();
}

bool PatternMatcher::is_redrawn(std::string_view text, std::size_t at) const {
    if (pattern_.multiline) {
        return false;
    }
    return text.data() == pending_.data() ? pending_is_redrawn_
                                          : redraws_.has(text.data() + line_start(text, at));
}

void PatternMatcher::record_regex_error(const Error& error, std::string_view text) {
    regex_error_ = fmt::format(
        "the regex reached its matching limit ({}) near: {}; rewrite it to backtrack less",
        error.what(), line_excerpt(text, resume_));
}

std::string PatternMatcher::no_match_message() const {
    Strings lines = similar_lines_.lines();
    for (std::string& line : lines) {
        line = "'" + excerpt(line) + "'";
    }
    return fmt::format("'{}' matched nothing{}{}{}", pattern_.regex,
                       lines.size() == 1 ? "; the nearest line is " : "",
                       lines.size() > 1 ? "; the nearest lines are " : "", join(lines, ", "));
}

std::optional<double> PatternMatcher::value() const {
    return regex_error_.empty() ? readings_.value() : std::nullopt;
}

PatternResult PatternMatcher::finish() {
    const bool enough = aggregator().has_enough();
    flush_pending();
    if (auto miss = std::exchange(held_miss_, {}); miss && !is_done()) {
        // Earlier near misses were not stored, so this one is only a reading with `take: last`.
        if (pattern_.aggregation != Aggregation::last && miss->value.is_number()) {
            miss->value.kind = LogValue::Kind::text;
        }
        add(miss->value, {held_line_, 0, miss->step});
    }
    PatternResult found = readings_.finish();
    found.has_enough = enough;
    if (!regex_error_.empty()) {
        found.value.reset();
        found.caveats.clear();
        found.problem = regex_error_;
    } else if (!found.value && found.problem.empty()) {
        found.problem = no_match_message();
    }
    return found;
}

} // namespace ztune
