#include "search/parameter_effects.hpp"

#include "search/feasibility_checks.hpp"
#include "search/feasible.hpp"
#include "search/screening.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_no_effect_errors = 3;
/// How many values of the parameter in question are tried at the first point, and at each other.
constexpr std::uint64_t thorough_value_count = 1000;
constexpr std::uint64_t quick_value_count = 8;
constexpr std::size_t random_point_count = 100;
/// How many points may differ from the first in the value of just one parameter.
constexpr std::uint64_t max_neighbour_points = 1000;

/// All of a parameter's values if it has at most `count`, and otherwise that many from across its
/// range, starting with its two ends.
std::vector<Value> spread_values(const Parameter& parameter, std::uint64_t count, Random& random) {
    const std::uint64_t size = parameter.size().value_or(count + 1);
    std::vector<Value> values;
    values.reserve(std::min(size, count));
    for (std::uint64_t i = 0; i < std::min(size, count); ++i) {
        values.push_back(
            size <= count ? parameter.at(i)
                          : parameter.from_unit(i < 2 ? static_cast<double>(i) : random.uniform()));
    }
    return values;
}

/// Whether the rule gives two texts for the two ends of the parameter's range. `scope` has the
/// rule's other parameters.
bool changes_rule(const Parameter& parameter, const Template& rule, Scope scope) {
    const auto value_at = [&](double unit) {
        scope.set(parameter.name, parameter.from_unit(unit));
        return rule.evaluate(scope);
    };
    try {
        const Value low = value_at(0);
        const Value high = value_at(1);
        return !low.is_null() && !high.is_null() && low.text() != high.text();
    } catch (const Error&) {
        return false;
    }
}

/// The parameters that need no search. Nothing can overwrite a rule of `patch.env`, so a parameter
/// that changes such a rule changes the job.
std::set<std::string> known_effective(const Spec& spec, const Point& first,
                                      const RenderJob& render) {
    std::set<std::string> known;
    for (const auto& [variable, rule] : spec.patch.env) {
        const Strings names = rule.names();
        if (names.size() == 1 && rule.canonical_form() == Json("${{ " + names[0] + " }}")) {
            known.insert(names[0]);
            continue;
        }
        Scope scope;
        for (const std::string& name : names) {
            if (const Value* const value = first.find(name)) {
                scope.set(name, *value);
            }
        }
        for (const std::string& name : names) {
            const auto parameter = std::ranges::find(spec.space, name, &Parameter::name);
            if (parameter != spec.space.end() && scope.find(name) != nullptr &&
                changes_rule(*parameter, rule, scope)) {
                known.insert(name);
            }
        }
    }
    if (!std::ranges::all_of(spec.space,
                             [&](const Parameter& one) { return known.contains(one.name); })) {
        known.merge(screen_for_effects(spec, first, render));
    }
    return known;
}

class EffectSearch {
public:
    EffectSearch(const Spec& spec, const Point& first, const RenderJob& render)
        : spec_(&spec), space_(spec), first_(&first), render_(&render) {}

    bool has_no_effect(const Parameter& parameter) {
        std::optional<Point> start = *first_;
        if (first_->find(parameter.name) == nullptr) {
            start = feasible_point_near(*spec_, *first_, parameter.name, parameter.from_unit(0));
        }
        if (!start || has_effect_at(*start, parameter, quick_value_count) ||
            has_effect_at(*start, parameter, thorough_value_count)) {
            return false;
        }
        const auto matters = [&](const Point& point) {
            return has_effect_at(point, parameter, quick_value_count);
        };
        return std::ranges::none_of(other_points(*start, parameter), matters);
    }

private:
    /// The point with one value changed. Parameters under a `when` come and go with it.
    Point with_value(Point point, const std::string& name, const Value& value) {
        point.set(name, value);
        UnitVector units = space_.encode(point);
        space_.normalize(units, random_);
        Point result = space_.decode(units);
        // Going through the unit cube may round a float, which would look like an effect.
        for (auto& [known, settled] : result.values) {
            const Value* const exact = point.find(known);
            settled = exact != nullptr ? *exact : settled;
        }
        return result;
    }

    /// The constraints are ignored here, since they may not let one parameter change alone.
    bool has_effect_at(const Point& point, const Parameter& parameter, std::uint64_t count) {
        const auto job = point.find(parameter.name) != nullptr ? try_render(point) : std::nullopt;
        return job && std::ranges::any_of(
                          spread_values(parameter, count, random_), [&](const Value& value) {
                              return try_render(with_value(point, parameter.name, value)) != job;
                          });
    }

    [[nodiscard]] std::optional<std::string> try_render(const Point& point) const {
        try {
            return (*render_)(point);
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    std::vector<Point> other_points(const Point& start, const Parameter& tested) {
        constexpr std::int64_t tries = 20'000;
        std::vector<Point> points;
        for (const UnitVector& units :
             FeasibleFinder(space_, random_, tries).sample_many(random_point_count)) {
            points.push_back(space_.decode(units));
        }
        const std::uint64_t each =
            std::max<std::uint64_t>(2, max_neighbour_points / spec_->space.size());
        for (const Parameter& other : spec_->space) {
            if (&other != &tested && start.find(other.name) != nullptr) {
                for (const Value& value : spread_values(other, each, random_)) {
                    points.push_back(with_value(start, other.name, value));
                }
            }
        }
        return points;
    }

    const Spec* spec_;
    EncodedSpace space_;
    const Point* first_;
    const RenderJob* render_;
    Random random_{0, 0};
};

} // namespace

void check_parameters_change_the_job(const Spec& spec, const Point& first,
                                     const RenderJob& render) {
    EffectSearch search(spec, first, render);
    const std::set<std::string> known = known_effective(spec, first, render);
    Strings lines;
    for (const Parameter& parameter : spec.space) {
        if (lines.size() == max_no_effect_errors || parameter.size() == 1U ||
            known.contains(parameter.name) || !search.has_no_effect(parameter)) {
            continue;
        }
        lines.push_back(fmt::format(
            "{0}: the parameter '{1}' changes nothing in the job, so its trials would differ only "
            "by "
            "chance; pass it to the job as ${{{{ {1} }}}} where no later rule overwrites it and no "
            "rounding hides it, or remove it",
            spec.parameter_locations.at(parameter.name), parameter.name));
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
}

} // namespace ztune
