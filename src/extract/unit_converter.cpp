#include "extract/unit_converter.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

/// Words of a label that tell whether its `B` means billions or bytes.
constexpr std::string_view count_words = "param token flop";
constexpr std::string_view size_words = "mem byte rss disk";

bool mentions(const std::string& label, std::string_view words) {
    return std::ranges::any_of(split(words, " "),
                               [&](const std::string& word) { return contains(label, word); });
}

/// Zero, NaN and infinity are the same in every unit, so programs print them without one.
bool needs_no_unit(const Quantity& quantity) {
    return !quantity.unit && (quantity.number == 0 || !std::isfinite(quantity.number));
}

double with_suffix(const Quantity& quantity) {
    return quantity.suffix == 0
               ? quantity.number
               : scaled(quantity.number, static_cast<long double>(suffix_factor(quantity.suffix)));
}

} // namespace

UnitConverter::UnitConverter(const Reading& reading, const Pattern& pattern, StudyUnit study)
    : study_(std::move(study)), label_(lower(pattern.place.label)),
      given_(pattern.unit || !reading.unit.empty()) {
    if (given_) {
        name_ = pattern.unit ? pattern.unit->text : reading.unit;
        target_ = parse_unit(*name_);
    }
    // Reports show a unit that the regex spells out, so it is recorded like any other.
    if (pattern.unit) {
        record(pattern.unit->text);
    }
}

void UnitConverter::look_up() {
    if (name_ || study_.units == nullptr) {
        return;
    }
    if (const auto found = study_.units->find(study_.name); found != study_.units->end()) {
        name_ = found->second;
        target_ = parse_unit(*name_);
    }
}

void UnitConverter::record(const std::string& text) const {
    if (study_.units != nullptr) {
        std::string& recorded = (*study_.units)[study_.name];
        recorded = recorded.empty() ? text : recorded;
    }
}

void UnitConverter::adopt(const Unit& first) {
    // A bar often starts in `s/it`. Whoever maximizes its number means `it/s`.
    const bool upside_down = first.is_time_per_item() && study_.direction == Direction::maximize &&
                             first.scale == 1 && !inverse_spelling(first).empty();
    name_ = upside_down ? inverse_spelling(first) : first.text;
    target_ = parse_unit(*name_);
}

Quantity UnitConverter::with_b_decided(Quantity quantity) {
    const bool as_bytes = quantity.unit && quantity.unit->text == "B" && quantity.suffix == 0;
    if (!as_bytes && (quantity.suffix != 'B' || quantity.unit)) {
        return quantity;
    }
    bool bytes = as_bytes;
    if (name_) {
        bytes = target_ && target_->measure == Unit::size;
    } else if (mentions(label_, count_words) || mentions(label_, size_words)) {
        bytes = mentions(label_, size_words);
    } else if (took_suffix_) {
        bytes = false;
    }
    if (as_bytes && !bytes && !given_ && !mentions(label_, count_words)) {
        doubt_ = "took 'B' for billions, but it may mean bytes; set 'unit' to say which";
    }
    quantity.suffix = bytes ? '\0' : 'B';
    quantity.unit =
        bytes ? std::make_shared<const Unit>(parse_unit("B").value_or(Unit{})) : nullptr;
    return quantity;
}

std::optional<double> UnitConverter::convert_bare(const Quantity& quantity) {
    if (!target_) {
        took_bare_ = took_bare_ || !name_;
        took_suffix_ = took_suffix_ || quantity.suffix != 0;
        return with_suffix(quantity);
    }
    if (quantity.suffix != 0 && target_->is_factor()) {
        return scaled(with_suffix(quantity), 1 / target_->scale);
    }
    if (quantity.suffix != 0 && target_->measure == Unit::size) {
        // `3.5G` is a size here. But a `B` that was taken for bytes may have meant billions.
        const bool binary = contains(target_->text.substr(0, 2), "i");
        const auto unit = parse_unit(fmt::format("{}{}B", quantity.suffix, binary ? "i" : ""));
        const bool sure = target_->text != "B" || mentions(label_, size_words);
        return unit && sure ? std::optional(scaled(quantity.number, unit->scale / target_->scale))
                            : std::nullopt;
    }
    return given_ ? std::optional(with_suffix(quantity)) : std::nullopt;
}

std::optional<double> UnitConverter::convert_unit(const Quantity& quantity) {
    const Unit& unit = *quantity.unit;
    if (!name_) {
        adopt(unit);
    }
    if (!target_) {
        return std::nullopt;
    }
    auto number = ztune::convert(with_suffix(quantity), unit, *target_);
    // `unit: ms` also fits `12 ms/step`, and `unit: tokens/s` fits `900 tokens/s/GPU`.
    if (!number && given_ && unit.measure == target_->measure && target_->qualifier.empty() &&
        (unit.per == target_->per || (target_->per.empty() && !unit.is_rate()))) {
        number = scaled(with_suffix(quantity), unit.scale / target_->scale);
    }
    const bool has_direction =
        study_.direction == (target_->is_rate() ? Direction::maximize : Direction::minimize);
    if (unit.is_inverse_of(*target_) && !given_ && !has_direction && study_.name == "reading") {
        doubt_ = fmt::format("read both {0} and {1}, and converted to {1} since that came first; "
                             "spell out the one that you mean in the regex",
                             unit.text, target_->text);
    }
    if (number) {
        record(target_->text);
    }
    return number;
}

std::optional<double> UnitConverter::convert(const Quantity& quantity) {
    if (needs_no_unit(quantity)) {
        return quantity.number;
    }
    look_up();
    took_any_ = true;
    const Quantity decided = with_b_decided(quantity);
    return decided.unit ? convert_unit(decided) : convert_bare(decided);
}

bool UnitConverter::leaves_alone(const Quantity& quantity) const {
    if (!took_any_ || quantity.suffix != 0) {
        return false;
    }
    if (!quantity.unit) {
        return given_ || !target_;
    }
    return target_ && quantity.unit->is_like(*target_) && quantity.unit->scale == target_->scale;
}

void UnitConverter::finish() {
    look_up();
    if (took_any_) {
        record("");
    }
}

std::string UnitConverter::mismatch(const Quantity& quantity) const {
    std::string from =
        quantity.unit ? "a reading in " + quantity.unit->text : "a reading without a unit";
    if (!quantity.unit && quantity.suffix != 0) {
        from = fmt::format("a reading in {}", quantity.suffix);
    }
    if (name_.value_or("").empty()) {
        return from + " cannot be compared with the study's readings, which have no unit";
    }
    return fmt::format("{} cannot be converted to {}, {}", from, name_.value_or(""),
                       given_ ? "the unit in the spec" : "the first unit that the study saw");
}

} // namespace ztune
