#include "extract/matcher.hpp"

#include "extract/capture.hpp"
#include "extract/lines.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

#include <limits>

namespace ztune {
namespace {

/// The longest match that is sure to be found, within a line and across lines.
constexpr std::size_t line_reach = std::size_t{6} << 20U;
constexpr std::size_t multiline_reach = std::size_t{1} << 20U;
/// How much text before a search is kept for lookbehinds.
constexpr std::size_t context = 256;

} // namespace

Matcher::Matcher(const Reading& reading)
    : reading_(reading), pattern_(compile_pattern(reading.regex)), tally_(reading),
      misses_(reading.regex) {}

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
        misses_.consider(line);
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
            take(text, match);
            if (tally_.count() == before) {
                misses_.passed_over(text, {at, std::min(match.end + 1, stop)});
            }
            at = std::max(match.end, character_start(text, std::max(match.begin, at) + 1));
        }
        misses_.passed_over(text, {std::min(at, stop), stop});
    } catch (const Error& error) {
        gave_up_ = fmt::format("the regex gave up ({}) near: {}; make it backtrack less",
                               error.what(), line_around(text, at));
    }
    return at;
}

void Matcher::take(std::string_view text, Span match) {
    const Span group =
        pattern_.regex.group(pattern_.group).value_or(Span{match.begin, match.begin});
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
                       misses_.nearest().empty()
                           ? ""
                           : "; the nearest line is '" + excerpt(misses_.nearest()) + "'");
}

Found Matcher::finish() {
    end_line(pending_);
    Found found{tally_.count(), gave_up_.empty() ? tally_.result() : std::nullopt, {}, {}};
    if (misses_.ends_not_finite() && gave_up_.empty() &&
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
    warn("took only part of a number:", partial_line_);
    warn("captured text that is not a number, which was passed over:", not_number_line_);
    warn("passed over a value that is not finite:", misses_.not_finite());
    warn("passed over a number that {number} would take:", misses_.other_number());
    warn("met decimal commas, yet took this comma for thousands:",
         decimal_commas_ ? thousands_line_ : "");
    return found;
}

} // namespace ztune
