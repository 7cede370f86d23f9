#pragma once

#include "search/random.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// A point with each parameter as a place in [0, 1], or NaN where it is absent.
using UnitVector = std::vector<double>;

/// The space as samplers see it.
class EncodedSpace {
public:
    struct Axis {
        /// How many values there are; 0 for a float with no step.
        double count = 0;
        bool ordered = true;
        /// Other parameters' presence depends on it.
        bool is_parent = false;
        /// Its place, where it is held at one value.
        std::optional<double> fixed;

        /// Few enough to look at each.
        [[nodiscard]] bool has_few_values() const { return count > 0 && count <= 16; }
    };

    /// The spec must outlive this. The parameters of `held` keep their values wherever they are
    /// present; with `insist`, a point that lacks one of them is illegal.
    explicit EncodedSpace(const Spec& spec, Point fixed = {}, bool require_fixed = false);

    [[nodiscard]] const Spec& spec() const { return *spec_; }
    [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
    [[nodiscard]] std::size_t size() const { return axes_.size(); }

    /// Holds one more parameter at the value that has this place.
    void fix(std::size_t axis, double unit, Value value);

    /// Gives the axis's parents, and theirs, values under which it is present.
    void activate(std::size_t axis, UnitVector& units) const;
    /// Adds the axis and its ancestors to `axes`, except for those that are there already.
    void add_with_parents(std::size_t axis, std::vector<std::size_t>& axes) const;

    /// Moves each place to that of its value, takes out what is absent, and draws what is missing.
    void normalize(UnitVector& units, Random& random) const;
    /// Settled, and perhaps illegal.
    [[nodiscard]] UnitVector sample(Random& random) const;
    /// The place of the value `by` values further along a discrete axis, or of its last.
    [[nodiscard]] double step_along(std::size_t axis, double unit, double by) const;
    /// Another place on the axis, some `reach` away if it is ordered.
    [[nodiscard]] double perturb(std::size_t axis, double unit, double reach, Random& random) const;

    /// 0 where settled units are legal, else how far they are from that. `culprits` gets the axes
    /// that bear on it.
    [[nodiscard]] double violation(const UnitVector& units,
                                   std::vector<std::size_t>* culprits = nullptr) const;

    /// As `shortfall`, but it stops early and returns infinity once the result must exceed `limit`.
    /// `suspect` is the index of the constraint to try first, and becomes that of the one which
    /// ended the search.
    [[nodiscard]] double violation_up_to(double limit, const UnitVector& units,
                                         std::size_t& suspect,
                                         std::vector<std::size_t>* culprits = nullptr) const;

    [[nodiscard]] Point decode(const UnitVector& units) const;
    /// A number from another range has a place too, perhaps beyond [0, 1]; an unknown choice counts
    /// as absent.
    [[nodiscard]] UnitVector encode(const Point& point) const;
    /// Whether a legal point has the held values.
    [[nodiscard]] bool allows(const Point& point) const;
    [[nodiscard]] const Point& fixed_values() const { return fixed_; }

private:
    class ConstraintEvaluator;

    struct ParentCondition {
        std::size_t parent = 0;
        /// In ascending order.
        std::vector<double> parent_units;

        [[nodiscard]] bool holds_in(const UnitVector& units) const;
    };

    [[nodiscard]] Value value_at(std::size_t axis, double unit) const;
    [[nodiscard]] double snap(std::size_t axis, double unit) const;

    const Spec* spec_;
    Point fixed_;
    bool require_fixed_;
    std::vector<Axis> axes_;
    std::vector<std::vector<ParentCondition>> conditions_;
    std::vector<std::size_t> order_;
    /// For each constraint, the axes that it names, and their parents.
    std::vector<std::vector<std::size_t>> constraint_axes_;
};

} // namespace ztune
