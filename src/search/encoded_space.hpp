#pragma once

#include "search/random.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// A point with each parameter encoded as a unit value in [0, 1], or as NaN if it is inactive.
using UnitVector = std::vector<double>;

/// The search space as samplers see it: a unit cube with one axis for each parameter.
class EncodedSpace {
public:
    struct Axis {
        /// The number of values, or 0 for a float with no step.
        double count = 0;
        bool ordered = true;
        /// Another parameter's `when` names this one.
        bool is_parent = false;
        /// The unit value, if the parameter is fixed.
        std::optional<double> fixed;

        /// Returns whether there are few enough values to try each one.
        [[nodiscard]] bool has_few_values() const { return count > 0 && count <= 16; }
    };

    /// The spec must outlive this object. The parameters in `fixed` keep their values wherever they
    /// are active. With `require_fixed`, a point is infeasible unless all of them are active.
    explicit EncodedSpace(const Spec& spec, Point fixed = {}, bool require_fixed = false);

    [[nodiscard]] const Spec& spec() const { return *spec_; }
    [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
    [[nodiscard]] std::size_t size() const { return axes_.size(); }

    /// Fixes one more parameter. `unit` is the encoding of `value`.
    void fix(std::size_t axis, double unit, Value value);

    /// Sets the axis's ancestors to values that make the axis active.
    void activate(std::size_t axis, UnitVector& units) const;
    /// Adds the axis and its ancestors to `axes`, except for those that are there already.
    void add_with_parents(std::size_t axis, std::vector<std::size_t>& axes) const;

    /// Snaps each unit value to a value of its parameter, clears the inactive axes, and fills
    /// active axes that are NaN with random values.
    void normalize(UnitVector& units, Random& random) const;
    /// Returns a random normalized point, which may be infeasible.
    [[nodiscard]] UnitVector sample(Random& random) const;
    /// Moves `by` values along a discrete axis, stopping at its ends.
    [[nodiscard]] double step_along(std::size_t axis, double unit, double by) const;
    /// Returns another random unit value, about `reach` away if the axis is ordered.
    [[nodiscard]] double perturb(std::size_t axis, double unit, double reach, Random& random) const;

    /// Returns how far a normalized point is from feasible, or 0 if it is feasible. Adds the axes
    /// that are involved in the violation to `culprits`.
    [[nodiscard]] double violation(const UnitVector& units,
                                   std::vector<std::size_t>* culprits = nullptr) const;

    /// Works like `violation`, but returns infinity as soon as the result must exceed `limit`. The
    /// constraint with the index `suspect` is tried first. `suspect` is updated to the constraint
    /// that exceeded the limit.
    [[nodiscard]] double violation_up_to(double limit, const UnitVector& units,
                                         std::size_t& suspect,
                                         std::vector<std::size_t>* culprits = nullptr) const;

    [[nodiscard]] Point decode(const UnitVector& units) const;
    /// A number outside its parameter's range is encoded too, perhaps outside [0, 1]. An unknown
    /// choice counts as inactive.
    [[nodiscard]] UnitVector encode(const Point& point) const;
    /// Returns whether the point is feasible and has the fixed values.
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
