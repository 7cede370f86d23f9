#include "extract/readings.hpp"

#include "extract/lines.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using Style = Numeral::Style;

std::string line_of(const Origin& origin) {
    return line_around(origin.text, origin.at);
}

} // namespace

Readings::Readings(const Reading& reading, const Pattern& pattern, const StopEarly& early,
                   StudyUnit study)
    : reading_(reading), converter_(reading, pattern, std::move(study)), tally_(reading, early) {}

void Readings::add_unreadable(LogValue::Kind kind, const Origin& origin) {
    has_unread_ = true;
    (kind == LogValue::Kind::missing ? unread_.missing : unread_.other_text) = line_of(origin);
}

void Readings::add_quantity(const Quantity& quantity, const Origin& origin, bool repeated) {
    is_speed_ = converter_.is_speed() || (quantity.unit && quantity.unit->is_speed());
    if (repeated && (origin.step || !is_speed_)) {
        if (unread_.mismatch.empty()) {
            pass_unread();
        }
        return;
    }
    // A reading that `skip` drops has no say in the unit.
    const bool skipped = tally_.count() < reading_.skip;
    if (const auto number = skipped ? quantity.number : convert(quantity, origin)) {
        pass_unread();
        tally_.add(*number, origin.step, repeated);
    }
}

std::optional<double> Readings::convert(const Quantity& quantity, const Origin& origin) {
    note_style(quantity, origin);
    const auto number = converter_.convert(quantity);
    if (converter_.misread_bare_numbers() && !dropped_bare_numbers_) {
        dropped_bare_numbers_ = true;
        note_mismatch(converter_.mismatch({}), true);
    }
    if (!number) {
        note_mismatch(fmt::format("{}, in: {}", converter_.mismatch(quantity), line_of(origin)),
                      !quantity.unit || converter_.leaves_alone({}));
    }
    return number;
}

void Readings::note_style(const Quantity& quantity, const Origin& origin) {
    if (quantity.style == Style::doubtful && doubtful_line_.empty()) {
        doubtful_line_ = line_of(origin);
    } else if (quantity.style == Style::thousands_comma && thousands_line_.empty()) {
        thousands_line_ = line_of(origin);
    }
    decimal_commas_ = decimal_commas_ || quantity.style == Style::decimal_comma;
}

void Readings::note_mismatch(const std::string& message, bool of_bare_number) {
    // A loose regex may also match a setting, such as `max time: 60` before `time: 5 s`.
    if (of_bare_number && reading_.take == Take::last) {
        has_unread_ = true;
        unread_.mismatch = message;
    } else if (mismatch_.empty() && (reading_.take != Take::first || tally_.kept() == 0)) {
        mismatch_ = message;
    }
}

void Readings::pass_unread() {
    measures_now_and_then_ =
        measures_now_and_then_ || (!unread_.missing.empty() && tally_.count() > 0);
    unread_ = {};
    has_unread_ = false;
}

std::optional<double> Readings::value() const {
    const bool lacks_last =
        reading_.take == Take::last && !unread_.missing.empty() && !measures_now_and_then_;
    return mismatch_.empty() && unread_.mismatch.empty() && !lacks_last ? tally_.result()
                                                                        : std::nullopt;
}

std::string Readings::problem() const {
    if (!mismatch_.empty() || !unread_.mismatch.empty()) {
        return mismatch_.empty() ? unread_.mismatch : mismatch_;
    }
    if (tally_.kept() > 0 && value()) {
        return fmt::format("'{}' gave {} reading{}, fewer than the {} of min_readings",
                           reading_.regex, tally_.kept(), tally_.kept() == 1 ? "" : "s",
                           reading_.min_readings);
    }
    if (tally_.kept() > 0) {
        return fmt::format("the last line for '{}' has no number that can be read, and an earlier "
                           "one would be out of date: {}",
                           reading_.regex, unread_.missing);
    }
    if (tally_.count() > 0) {
        return fmt::format("'{}' matched {} times, and skip drops {}", reading_.regex,
                           tally_.count(), reading_.skip);
    }
    const std::string& line = unread_.missing.empty() ? unread_.other_text : unread_.missing;
    return line.empty() ? "" : fmt::format("'{}' captured no number in: {}", reading_.regex, line);
}

Caveats Readings::caveats() const {
    Caveats caveats;
    const auto add = [&](Caveat::Kind kind, std::string_view what, const std::string& detail) {
        if (!detail.empty()) {
            caveats.push_back({kind, fmt::format("'{}' {}{}", reading_.regex, what, detail)});
        }
    };
    if (reading_.take != Take::first) {
        add(Caveat::Kind::skipped_line, "could not read a line after its last reading: ",
            unread_.missing.empty() ? unread_.other_text : unread_.missing);
    }
    add(Caveat::Kind::ambiguous_number, "took only the start of a number in: ", doubtful_line_);
    add(Caveat::Kind::ambiguous_number, "met decimal commas, yet took this comma for thousands: ",
        decimal_commas_ ? thousands_line_ : "");
    add(Caveat::Kind::ambiguous_number, "", converter_.doubt());
    return caveats;
}

Found Readings::finish() {
    converter_.finish();
    // Another job's log may have given the study its unit while this one was being read.
    if (converter_.misread_bare_numbers() && mismatch_.empty() &&
        (!dropped_bare_numbers_ || reading_.take == Take::first)) {
        mismatch_ = converter_.mismatch({});
    }
    Found found{tally_.count(), value(), {}, {}, false, tally_.kept()};
    found.inconvertible = !mismatch_.empty() || !unread_.mismatch.empty();
    found.readings = std::max<std::int64_t>(found.readings, found.inconvertible ? 1 : 0);
    if (found.value && tally_.kept() >= reading_.min_readings) {
        found.caveats = caveats();
    } else {
        found.problem = problem();
        found.value.reset();
    }
    return found;
}

} // namespace ztune
