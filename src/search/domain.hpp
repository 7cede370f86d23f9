#pragma once

#include "search/random.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// A point with each parameter as a place in [0, 1], or NaN where it is absent.
using Units = std::vector<double>;

/// The space as samplers see it.
class Domain {
public:
    struct Axis {
        /// How many values there are; 0 for a float with no step.
        double count = 0;
        bool ordered = true;
        /// Other parameters' presence depends on it.
        bool parent = false;
        /// Its place, where it is held at one value.
        std::optional<double> held;

        /// Few enough to look at each.
        [[nodiscard]] bool has_few_values() const { return count > 0 && count <= 16; }
    };

    /// The spec must outlive this. The parameters of `held` keep their values wherever they are
    /// present; with `insist`, a point that lacks one of them is illegal.
    explicit Domain(const Spec& spec, Point held = {}, bool insist = false);

    [[nodiscard]] const Spec& spec() const { return *spec_; }
    [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
    [[nodiscard]] std::size_t size() const { return axes_.size(); }

    /// Holds one more parameter at the value that has this place.
    void hold(std::size_t axis, double unit, Value value);

    /// Gives the axis's parents, and theirs, values under which it is present.
    void make_present(std::size_t axis, Units& units) const;

    /// Moves each place to that of its value, takes out what is absent, and draws what is missing.
    void settle(Units& units, Random& random) const;
    /// Settled, and perhaps illegal.
    [[nodiscard]] Units draw(Random& random) const;
    /// The place of the value `by` values further along a discrete axis, or of its last.
    [[nodiscard]] double stepped(std::size_t axis, double unit, double by) const;
    /// Another place on the axis, some `reach` away if it is ordered.
    [[nodiscard]] double moved(std::size_t axis, double unit, double reach, Random& random) const;

    /// 0 where settled units are legal, else how far they are from that. `culprits` gets the axes
    /// that bear on it.
    [[nodiscard]] double shortfall(const Units& units,
                                   std::vector<std::size_t>* culprits = nullptr) const;

    /// As `shortfall`, but it stops early and returns infinity once the result must exceed `limit`.
    /// `suspect` is the index of the constraint to try first, and becomes that of the one which
    /// ended the search.
    [[nodiscard]] double shortfall_up_to(double limit, const Units& units, std::size_t& suspect,
                                         std::vector<std::size_t>* culprits = nullptr) const;

    [[nodiscard]] Point to_point(const Units& units) const;
    /// A number from another range has a place too, perhaps beyond [0, 1]; an unknown choice counts
    /// as absent.
    [[nodiscard]] Units to_units(const Point& point) const;
    /// Whether a legal point has the held values.
    [[nodiscard]] bool allows(const Point& point) const;
    [[nodiscard]] const Point& held() const { return held_; }

private:
    class ConstraintTester;

    struct Link {
        std::size_t parent = 0;
        /// In ascending order.
        std::vector<double> places;

        [[nodiscard]] bool holds_in(const Units& units) const;
    };

    [[nodiscard]] Value value_at(std::size_t axis, double unit) const;
    [[nodiscard]] double snapped(std::size_t axis, double unit) const;
    void add_with_parents(std::size_t axis, std::vector<std::size_t>& axes) const;

    const Spec* spec_;
    Point held_;
    bool insist_;
    std::vector<Axis> axes_;
    std::vector<std::vector<Link>> links_;
    std::vector<std::size_t> order_;
    /// For each constraint, the axes that it names, and their parents.
    std::vector<std::vector<std::size_t>> involved_;
};

} // namespace ztune
