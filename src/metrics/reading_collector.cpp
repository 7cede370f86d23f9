#include "metrics/reading_collector.hpp"

#include "metrics/lines.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using Style = Numeral::Style;

std::string reading_line(const ReadingContext& origin) {
    return line_excerpt(origin.text, origin.at);
}

} // namespace

ReadingCollector::ReadingCollector(const MetricPattern& pattern, const CompiledPattern& compiled,
                                   const StopEarly& stop_early, StudyUnit study)
    : pattern_(pattern), converter_(pattern, compiled, std::move(study)),
      aggregator_(pattern, stop_early) {}

void ReadingCollector::add_unreadable(LogValue::Kind kind, const ReadingContext& origin) {
    has_unreadable_ = true;
    (kind == LogValue::Kind::missing ? unreadable_.missing : unreadable_.other_text) =
        reading_line(origin);
}

void ReadingCollector::add_quantity(const Quantity& quantity, const ReadingContext& origin,
                                    bool repeated) {
    is_speed_ = converter_.is_speed() || (quantity.unit && quantity.unit->is_speed());
    if (repeated && (origin.step || !is_speed_)) {
        if (unreadable_.mismatch.empty()) {
            clear_unreadable();
        }
        return;
    }
    // A reading that `skip` drops must not decide the unit.
    const bool skipped = aggregator_.count() < pattern_.skip;
    if (const auto number = skipped ? quantity.number : convert(quantity, origin)) {
        clear_unreadable();
        aggregator_.add(*number, origin.step, repeated);
    }
}

std::optional<double> ReadingCollector::convert(const Quantity& quantity,
                                                const ReadingContext& origin) {
    note_style(quantity, origin);
    const auto number = converter_.convert(quantity);
    if (converter_.misread_bare_numbers() && !dropped_bare_numbers_) {
        dropped_bare_numbers_ = true;
        note_mismatch(converter_.mismatch({}), true);
    }
    if (!number) {
        note_mismatch(
            fmt::format("{}, in: {}", converter_.mismatch(quantity), reading_line(origin)),
            !quantity.unit || converter_.is_identity({}));
    }
    return number;
}

void ReadingCollector::note_style(const Quantity& quantity, const ReadingContext& origin) {
    if (quantity.style == Style::ambiguous && ambiguous_line_.empty()) {
        ambiguous_line_ = reading_line(origin);
    } else if (quantity.style == Style::thousands_comma && thousands_line_.empty()) {
        thousands_line_ = reading_line(origin);
    }
    decimal_commas_ = decimal_commas_ || quantity.style == Style::decimal_comma;
}

void ReadingCollector::note_mismatch(const std::string& message, bool of_bare_number) {
    // A loose regex may also match a setting, such as `max time: 60` before `time: 5 s`.
    if (of_bare_number && pattern_.aggregation == Aggregation::last) {
        has_unreadable_ = true;
        unreadable_.mismatch = message;
    } else if (mismatch_.empty() &&
               (pattern_.aggregation != Aggregation::first || aggregator_.kept() == 0)) {
        mismatch_ = message;
    }
}

void ReadingCollector::clear_unreadable() {
    is_intermittent_ =
        is_intermittent_ || (!unreadable_.missing.empty() && aggregator_.count() > 0);
    unreadable_ = {};
    has_unreadable_ = false;
}

std::optional<double> ReadingCollector::value() const {
    const bool lacks_last = pattern_.aggregation == Aggregation::last &&
                            !unreadable_.missing.empty() && !is_intermittent_;
    return mismatch_.empty() && unreadable_.mismatch.empty() && !lacks_last ? aggregator_.result()
                                                                            : std::nullopt;
}

std::string ReadingCollector::problem() const {
    if (!mismatch_.empty() || !unreadable_.mismatch.empty()) {
        return mismatch_.empty() ? unreadable_.mismatch : mismatch_;
    }
    if (aggregator_.kept() > 0 && value()) {
        return fmt::format("'{}' gave {} reading{}, fewer than the {} of min_readings",
                           pattern_.regex, aggregator_.kept(), aggregator_.kept() == 1 ? "" : "s",
                           pattern_.min_readings);
    }
    if (aggregator_.kept() > 0) {
        return fmt::format("the last line for '{}' has no number that can be read, and an earlier "
                           "one would be out of date: {}",
                           pattern_.regex, unreadable_.missing);
    }
    if (aggregator_.count() > 0) {
        return fmt::format("'{}' matched {} times, and skip drops {}", pattern_.regex,
                           aggregator_.count(), pattern_.skip);
    }
    const std::string& line =
        unreadable_.missing.empty() ? unreadable_.other_text : unreadable_.missing;
    return line.empty() ? "" : fmt::format("'{}' captured no number in: {}", pattern_.regex, line);
}

Caveats ReadingCollector::caveats() const {
    Caveats caveats;
    const auto add = [&](Caveat::Kind kind, std::string_view what, const std::string& detail) {
        if (!detail.empty()) {
            caveats.push_back({kind, fmt::format("'{}' {}{}", pattern_.regex, what, detail)});
        }
    };
    if (pattern_.aggregation != Aggregation::first) {
        add(Caveat::Kind::skipped_line, "could not read a line after its last reading: ",
            unreadable_.missing.empty() ? unreadable_.other_text : unreadable_.missing);
    }
    add(Caveat::Kind::ambiguous_number, "read only the start of a number in: ", ambiguous_line_);
    add(Caveat::Kind::ambiguous_number,
        "found decimal commas, but read this comma as a thousands separator: ",
        decimal_commas_ ? thousands_line_ : "");
    add(Caveat::Kind::ambiguous_number, "", converter_.caveat());
    return caveats;
}

PatternResult ReadingCollector::finish() {
    converter_.finish();
    // Another job's log may have given the study its unit while this one was being read.
    if (converter_.misread_bare_numbers() && mismatch_.empty() &&
        (!dropped_bare_numbers_ || pattern_.aggregation == Aggregation::first)) {
        mismatch_ = converter_.mismatch({});
    }
    PatternResult found{aggregator_.count(), value(), {}, {}, false, aggregator_.kept()};
    found.inconvertible = !mismatch_.empty() || !unreadable_.mismatch.empty();
    found.count = std::max<std::int64_t>(found.count, found.inconvertible ? 1 : 0);
    if (found.value && aggregator_.kept() >= pattern_.min_readings) {
        found.caveats = caveats();
    } else {
        found.problem = problem();
        found.value.reset();
    }
    return found;
}

} // namespace ztune
