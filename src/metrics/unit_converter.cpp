#include "metrics/unit_converter.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

/// These words in a label show whether a `B` after its number means billions or bytes.
constexpr std::string_view count_words = "param token flop";
constexpr std::string_view size_words = "mem byte rss disk";

bool label_mentions(const std::string& label, std::string_view words) {
    return std::ranges::any_of(split(words, " "),
                               [&](const std::string& word) { return contains(label, word); });
}

/// Zero, NaN and infinity are the same in every unit, so programs print them without one.
bool needs_no_unit(const Quantity& quantity) {
    return !quantity.unit && (quantity.number == 0 || !std::isfinite(quantity.number));
}

/// Treats `errors` and `Error` as the same word, but `mV` and `MV` as different words.
bool is_same_unit_word(const std::string& one, const std::string& other) {
    const auto stem = [](const std::string& word) {
        return word.size() > 3 ? lower(word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0)))
                               : word;
    };
    return stem(one) == stem(other);
}

/// Returns true for pairs such as `g` and `kg`, or `mV` and `kV`.
bool differ_by_prefix(const std::string& one, const std::string& other) {
    const auto base = [](const std::string& word) {
        return word.substr(word.size() > 1 && is_any(word[0], "umkKMGT") ? 1 : 0);
    };
    return !is_same_unit_word(one, other) &&
           (is_same_unit_word(base(one), other) || is_same_unit_word(one, base(other)) ||
            base(one) == base(other));
}

double apply_suffix(const Quantity& quantity) {
    return quantity.suffix == 0
               ? quantity.number
               : scale_decimal(quantity.number,
                               static_cast<long double>(suffix_factor(quantity.suffix)));
}

} // namespace

UnitConverter::UnitConverter(const MetricPattern& pattern, const CompiledPattern& compiled,
                             StudyUnit study)
    : study_(std::move(study)), label_(lower(compiled.context.label)),
      unit_is_explicit_(compiled.unit || !pattern.unit.empty()) {
    if (unit_is_explicit_) {
        name_ = compiled.unit ? compiled.unit->text : pattern.unit;
        target_ = parse_unit(*name_);
    }
    // Reports show the unit that the regex names, so it is recorded like any other unit.
    if (compiled.unit) {
        record_study_unit(compiled.unit->text);
    }
}

void UnitConverter::load_study_unit() {
    if (name_ || study_.units == nullptr) {
        return;
    }
    if (const auto found = study_.units->find(study_.name); found != study_.units->end()) {
        name_ = found->second;
        target_ = parse_unit(*name_);
    }
}

void UnitConverter::record_study_unit(const std::string& text) const {
    if (study_.units != nullptr) {
        std::string& recorded = (*study_.units)[study_.name];
        recorded = recorded.empty() ? text : recorded;
    }
}

std::string UnitConverter::first_seen(std::string_view key, const std::string& text) {
    // Names of readings contain no space, so this key cannot collide with the key of a unit.
    ReadingUnits& units = study_.units != nullptr ? *study_.units : local_units_;
    return units.emplace(fmt::format("{} {}", study_.name, key), text).first->second;
}

void UnitConverter::check_percentage_form(bool is_percentage) {
    const std::string form = is_percentage ? "percentage" : "plain";
    if (first_seen("form", form) != form) {
        caveat_ = "read a percentage in one log and a plain number in another, and compared them "
                  "as they are; make the program print one form";
    }
}

bool UnitConverter::check_unknown_unit(const std::string& word) {
    if (word.empty() || word == "%" || is_unitless_metric(label_)) {
        return true;
    }
    const std::string given = unit_is_explicit_ ? name_.value_or("") : "";
    const std::string first = differ_by_prefix(given, word) ? given : first_seen("word", word);
    if (differ_by_prefix(first, word)) {
        conflicting_unit_ = word;
        first_unknown_unit_ = first;
        return false;
    }
    if (!is_same_unit_word(first, word)) {
        caveat_ = fmt::format("read numbers in '{}' and in '{}', which ztune cannot convert, and "
                              "compared them as they are; if these are units, make the program "
                              "print only one",
                              first, word);
    }
    return true;
}

void UnitConverter::set_target_unit(const Unit& first) {
    // A progress bar often starts in `s/it`. A user who maximizes its number means `it/s`.
    const bool invert = first.is_time_per_item() && study_.direction == Direction::maximize &&
                        first.scale == 1 && !inverse_spelling(first).empty();
    name_ = invert ? inverse_spelling(first) : first.text;
    target_ = parse_unit(*name_);
}

Quantity UnitConverter::resolve_b_suffix(Quantity quantity) {
    const bool as_bytes = quantity.unit && quantity.unit->text == "B" && quantity.suffix == 0;
    if (!as_bytes && (quantity.suffix != 'B' || quantity.unit)) {
        return quantity;
    }
    bool bytes = as_bytes;
    if (name_) {
        bytes = target_ && target_->measure == Unit::size;
    } else if (label_mentions(label_, count_words) || label_mentions(label_, size_words)) {
        bytes = label_mentions(label_, size_words);
    } else if (saw_suffix_) {
        bytes = false;
    }
    if (as_bytes && !bytes && !unit_is_explicit_ && !label_mentions(label_, count_words)) {
        caveat_ = "took 'B' for billions, but it may mean bytes; set 'unit' to say which";
    }
    quantity.suffix = bytes ? '\0' : 'B';
    quantity.unit =
        bytes ? std::make_shared<const Unit>(parse_unit("B").value_or(Unit{})) : nullptr;
    return quantity;
}

std::optional<double> UnitConverter::convert_bare(const Quantity& quantity) {
    if (!target_) {
        saw_bare_ = saw_bare_ || !name_;
        saw_suffix_ = saw_suffix_ || quantity.suffix != 0;
        return apply_suffix(quantity);
    }
    if (quantity.suffix != 0 && target_->is_factor()) {
        return scale_decimal(apply_suffix(quantity), 1 / target_->scale);
    }
    if (quantity.suffix != 0 && target_->measure == Unit::size) {
        // Here `3.5G` is a size, unless a target unit of `B` means billions and not bytes.
        const bool binary = contains(target_->text.substr(0, 2), "i");
        const auto unit = parse_unit(fmt::format("{}{}B", quantity.suffix, binary ? "i" : ""));
        const bool is_certain = target_->text != "B" || label_mentions(label_, size_words);
        return unit && is_certain
                   ? std::optional(scale_decimal(quantity.number, unit->scale / target_->scale))
                   : std::nullopt;
    }
    return unit_is_explicit_ ? std::optional(apply_suffix(quantity)) : std::nullopt;
}

std::optional<double> UnitConverter::convert_unit(const Quantity& quantity) {
    const Unit& unit = *quantity.unit;
    if (!name_) {
        set_target_unit(unit);
    }
    if (!target_) {
        return std::nullopt;
    }
    auto number = ztune::convert_unit(apply_suffix(quantity), unit, *target_);
    // `unit: ms` also fits `12 ms/step`, and `unit: tokens/s` fits `900 tokens/s/GPU`.
    if (!number && unit_is_explicit_ && unit.measure == target_->measure &&
        target_->qualifier.empty() &&
        (unit.per == target_->per || (target_->per.empty() && !unit.is_rate()))) {
        number = scale_decimal(apply_suffix(quantity), unit.scale / target_->scale);
    }
    const bool direction_fits =
        study_.direction == (target_->is_rate() ? Direction::maximize : Direction::minimize);
    if (unit.is_inverse_of(*target_) && !unit_is_explicit_ && !direction_fits &&
        study_.name == "reading") {
        caveat_ = fmt::format("read both {0} and {1}, and converted to {1} because it came first; "
                              "write the unit that you mean in the regex",
                              unit.text, target_->text);
    }
    if (number) {
        record_study_unit(target_->text);
    }
    return number;
}

std::optional<double> UnitConverter::convert(const Quantity& quantity) {
    if (needs_no_unit(quantity)) {
        return quantity.number;
    }
    load_study_unit();
    if (!saw_any_ && !unit_is_explicit_) {
        check_percentage_form(quantity.unknown_unit == "%");
    }
    if (!check_unknown_unit(quantity.unknown_unit)) {
        return std::nullopt;
    }
    saw_any_ = true;
    const Quantity resolved = resolve_b_suffix(quantity);
    return resolved.unit ? convert_unit(resolved) : convert_bare(resolved);
}

bool UnitConverter::is_identity(const Quantity& quantity) const {
    if (!saw_any_ || quantity.suffix != 0 || has_conflicting_unit(quantity)) {
        return false;
    }
    if (!quantity.unit) {
        return unit_is_explicit_ || !target_;
    }
    return target_ && quantity.unit->same_dimension(*target_) &&
           quantity.unit->scale == target_->scale;
}

void UnitConverter::finish() {
    load_study_unit();
    if (saw_any_) {
        record_study_unit("");
    }
}

std::string UnitConverter::mismatch(const Quantity& quantity) const {
    if (has_conflicting_unit(quantity)) {
        return fmt::format(
            "a reading in {} cannot be converted to {}, because ztune knows neither unit",
            conflicting_unit_, first_unknown_unit_);
    }
    std::string from =
        quantity.unit ? "a reading in " + quantity.unit->text : "a reading without a unit";
    if (!quantity.unit && quantity.suffix != 0) {
        from = fmt::format("a reading in {}", quantity.suffix);
    }
    if (name_.value_or("").empty()) {
        return from + " cannot be compared with the study's readings, which have no unit";
    }
    return fmt::format("{} cannot be converted to {}, {}", from, name_.value_or(""),
                       unit_is_explicit_ ? "the unit in the spec"
                                         : "the first unit that the study saw");
}

} // namespace ztune
