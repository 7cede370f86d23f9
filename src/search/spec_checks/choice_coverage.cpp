#include "search/feasible.hpp"
#include "search/spec_checks/parameter_groups.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "util/error.hpp"

#include <set>
#include <span>

namespace ztune {
namespace {

/// One value of one parameter.
struct AxisChoice {
    std::size_t axis = 0;
    double unit = 0;
    const Value* value = nullptr;
};

/// A set of choices, each given by its axis and its unit value.
using ChoiceSet = std::set<std::pair<std::size_t, double>>;

/// Returns a feasible point near `units` that has all these values, if one is found.
std::optional<Point> point_with(std::span<const AxisChoice> choices, EncodedSpace space,
                                UnitVector units) {
    for (const AxisChoice& choice : choices) {
        space.fix(choice.axis, choice.unit, *choice.value);
        space.activate(choice.axis, units);
    }
    return repaired_point(space, std::move(units));
}

/// Tests one point near `start` that has all these values. If there is no such point, or the test
/// fails, each half of the values is tested separately.
void test_together(std::span<const AxisChoice> choices, const EncodedSpace& space,
                   const UnitVector& start, const std::function<void(const Point&)>& test) {
    try {
        if (const auto point = point_with(choices, space, start)) {
            test(*point);
            return;
        }
    } catch (const Error& error) {
        if (choices.size() == 1) {
            fail("with {} = {}: {}", space.spec().space[choices[0].axis].name,
                 choices[0].value->to_json().dump(), error.what());
        }
    }
    if (choices.size() > 1) {
        test_together(choices.first(choices.size() / 2), space, start, test);
        test_together(choices.subspan(choices.size() / 2), space, start, test);
    }
}

/// Tests random points for as long as they cover enough new choices, and returns the choices that
/// passed. With many parameters, a few random points cover most choices, whatever the conditions
/// and constraints are.
ChoiceSet test_random_points(const Spec& spec, const std::function<void(const Point&)>& test) {
    constexpr std::int64_t tries = 100'000;
    constexpr std::size_t min_new_choices = 3;
    const EncodedSpace space(spec);
    Random random(0, 0);
    FeasibleFinder finder(space, random, scaled_tries(space, tries));
    ChoiceSet passed;
    while (const auto units = finder.sample()) {
        try {
            test(space.decode(*units));
        } catch (const Error&) {
            break; // Later tests of single choices find the one at fault.
        }
        const std::size_t before = passed.size();
        for (std::size_t axis = 0; axis < space.size(); ++axis) {
            if (!spec.space[axis].choices.empty() && !std::isnan((*units)[axis])) {
                passed.emplace(axis, (*units)[axis]);
            }
        }
        if (passed.size() < before + min_new_choices) {
            break;
        }
    }
    return passed;
}

/// Returns the choice with this index for each parameter of the group that has one.
std::vector<AxisChoice> nth_choices(std::size_t index, const SearchSpace& space,
                                    const std::vector<std::size_t>& group) {
    std::vector<AxisChoice> choices;
    for (const std::size_t axis : group) {
        const ValueList& all = space[axis].choices;
        if (index < all.size()) {
            choices.push_back({axis,
                               (static_cast<double>(index) + 0.5) / static_cast<double>(all.size()),
                               &all[index]});
        }
    }
    return choices;
}

} // namespace

void test_each_choice(const Spec& spec, const Point& first,
                      const std::function<void(const Point&)>& test) {
    const EncodedSpace space(spec, {}, true);
    const UnitVector start = space.encode(first);
    const ChoiceSet passed =
        spec.space.size() > max_checked_singly ? test_random_points(spec, test) : ChoiceSet();
    std::set<std::pair<std::string, std::string>> tested_conditions;
    for (const std::vector<std::size_t>& group : parameter_groups(spec.space)) {
        for (std::size_t index = 0;; ++index) {
            std::vector<AxisChoice> choices = nth_choices(index, spec.space, group);
            if (choices.empty()) {
                break;
            }
            std::erase_if(choices, [&](const AxisChoice& choice) {
                return passed.contains({choice.axis, choice.unit});
            });
            if (!choices.empty()) {
                test_together(choices, space, start, test);
            }
        }
        for (const Condition& condition : spec.space[group[0]].when) {
            const auto parent = std::ranges::find(spec.space, condition.parent, &Parameter::name);
            const Value& value = condition.values[0];
            // The values of a parent that has choices are tested with its own group.
            if (parent->choices.empty() &&
                tested_conditions.emplace(condition.parent, value.text()).second) {
                const AxisChoice choice{static_cast<std::size_t>(parent - spec.space.begin()),
                                        parent->to_unit(value).value_or(0), &value};
                test_together({&choice, 1}, space, start, test);
            }
        }
    }
}

} // namespace ztune
