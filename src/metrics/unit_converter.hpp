#pragma once

#include "metrics/quantity.hpp"
#include "spec/pattern.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Where a study keeps the unit of one pattern's readings.
struct StudyUnit {
    /// Null if the log is read independently of any study. It must outlive its users.
    ReadingUnits* units = nullptr;
    /// The metric's name, or `reading` for the objective.
    std::string name;
    /// Set if the reading itself is the objective's value.
    std::optional<Direction> direction;
};

/// Converts one pattern's readings in one log to a common unit. The unit in the regex has priority,
/// then the spec's `unit`, and then the first unit that the study saw.
class UnitConverter {
public:
    UnitConverter(const MetricPattern& pattern, const CompiledPattern& compiled, StudyUnit study);

    /// Returns nothing if the reading cannot be converted, and `mismatch` then names both units.
    std::optional<double> convert(const Quantity& quantity);
    /// Returns whether converting a number with this suffix and unit would now leave it unchanged.
    [[nodiscard]] bool is_identity(const Quantity& quantity) const;
    /// Returns whether bare numbers were accepted before the study had a unit, and it now has one.
    [[nodiscard]] bool misread_bare_numbers() const { return saw_bare_ && target_.has_value(); }
    /// Records that the readings have no unit, unless the study has one by now.
    void finish();

    [[nodiscard]] bool is_speed() const { return target_ && target_->is_speed(); }
    /// Returns the message for a quantity that cannot be converted.
    [[nodiscard]] std::string mismatch(const Quantity& quantity) const;
    /// Returns a description of what had to be guessed, or an empty string.
    [[nodiscard]] const std::string& caveat() const { return caveat_; }

private:
    /// Adopts the study's unit if another reader has recorded one.
    void load_study_unit();
    void record_study_unit(const std::string& text) const;
    /// Returns the first text that the study recorded under `key`. If there is none, records
    /// `text`.
    std::string first_seen(std::string_view key, const std::string& text);
    /// Sets a caveat if some of the study's logs have percentages and others have plain numbers.
    void check_percentage_form(bool is_percentage);
    /// Compares the word after a number with the first such word in the study. Returns false if
    /// they differ only by a prefix, as `g` and `kg` do. Other differences only set a caveat,
    /// because the words may be remarks.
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
    /// Replaces the study's units if `study_.units` is null.
    ReadingUnits local_units_;
    /// The text that introduces the number in the regex, in lower case.
    std::string label_;
    /// The regex or the spec gives the unit, so a bare number is in that unit.
    bool unit_is_explicit_ = false;
    /// The target unit as written. It is empty for bare numbers, and unset until it is known.
    std::optional<std::string> name_;
    /// The parsed `name_`. It is also unset if ztune does not know that unit.
    std::optional<Unit> target_;
    bool saw_bare_ = false;
    bool saw_suffix_ = false;
    bool saw_any_ = false;
    std::string caveat_;
    /// The last unknown unit that was rejected, and the unit that it was compared with.
    std::string conflicting_unit_;
    std::string first_unknown_unit_;
};

} // namespace ztune
