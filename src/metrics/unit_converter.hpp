#pragma once

#include "metrics/quantity.hpp"
#include "spec/pattern.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Where a study keeps the unit of one pattern's readings.
struct StudyUnit {
    /// Null if the log stands alone. It must outlive those who use it.
    ReadingUnits* units = nullptr;
    /// The metric's name, or `reading` for the objective.
    std::string name;
    /// Set if the reading itself is the objective's value.
    std::optional<Direction> direction;
};

/// Converts one pattern's readings in one log. Their unit is the one that the regex spells out,
/// else the spec's `unit`, else the first that the study saw.
class UnitConverter {
public:
    UnitConverter(const MetricPattern& pattern, const CompiledPattern& compiled, StudyUnit study);

    /// Returns nothing if the reading cannot be converted, and `mismatch` then names both units.
    std::optional<double> convert(const Quantity& quantity);
    /// Whether any number with this suffix and unit would now be converted to itself.
    [[nodiscard]] bool is_identity(const Quantity& quantity) const;
    /// Whether bare numbers were taken while the study had no unit, and it has one now.
    [[nodiscard]] bool misread_bare_numbers() const { return saw_bare_ && target_.has_value(); }
    /// Records that the readings have no unit, unless the study has one by now.
    void finish();

    [[nodiscard]] bool is_speed() const { return target_ && target_->is_speed(); }
    /// Says that a reading with this unit, or without one, cannot be converted.
    [[nodiscard]] std::string mismatch(const Quantity& quantity) const;
    /// Says what had to be guessed, or is empty.
    [[nodiscard]] const std::string& caveat() const { return caveat_; }

private:
    /// Takes over the study's unit if another reader has recorded one.
    void load_study_unit();
    void record_study_unit(const std::string& text) const;
    /// The first text that the study saw under this key. It is `text` if there was none.
    std::string first_seen(std::string_view key, const std::string& text);
    /// Notes a doubt if some of the study's logs have percentages and others plain numbers.
    void check_percentage_form(bool is_percentage);
    /// Compares a word after a number with the first that the study saw there. It returns false if
    /// the two are sizes of one unit. Other words may be remarks, so they only give a doubt.
    bool check_unknown_unit(const std::string& word);
    [[nodiscard]] bool has_conflicting_unit(const Quantity& quantity) const {
        return !conflicting_unit_.empty() && quantity.unknown_unit == conflicting_unit_;
    }
    void set_target_unit(const Unit& first);
    /// Decides whether a `B` is bytes or billions.
    Quantity resolve_b_suffix(Quantity quantity);
    std::optional<double> convert_bare(const Quantity& quantity);
    std::optional<double> convert_unit(const Quantity& quantity);

    StudyUnit study_;
    /// Stands in for the study's units if the log stands alone.
    ReadingUnits local_units_;
    /// In lower case.
    std::string label_;
    /// The regex or the spec gives the unit, so a bare number is in that unit.
    bool unit_is_explicit_ = false;
    /// The unit as it is written. It is empty for bare numbers, and unset until it is known.
    std::optional<std::string> name_;
    /// Unset also where `name_` is no unit that ztune knows.
    std::optional<Unit> target_;
    bool saw_bare_ = false;
    bool saw_suffix_ = false;
    bool saw_any_ = false;
    std::string caveat_;
    /// The last word that did not fit, and the word that it was compared with.
    std::string conflicting_unit_;
    std::string first_unknown_unit_;
};

} // namespace ztune
