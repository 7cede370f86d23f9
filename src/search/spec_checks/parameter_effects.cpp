#include "search/feasible.hpp"
#include "search/spec_checks/parameter_groups.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "util/error.hpp"

#include <array>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace ztune {
namespace {

constexpr std::size_t max_no_effect_errors = 3;
/// How many values of the tested parameter are tried at the first point, and at every other point.
constexpr std::uint64_t thorough_value_count = 1000;
constexpr std::uint64_t quick_value_count = 8;
constexpr std::size_t random_point_count = 100;
/// How many points may differ from the first in the value of just one parameter.
constexpr std::uint64_t max_neighbour_points = 1000;

/// Returns `first` if the parameter is active there, and otherwise a nearby point where it is.
std::optional<Point> point_where_active(const Spec& spec, const Point& first,
                                        const Parameter& parameter) {
    if (first.find(parameter.name) != nullptr) {
        return first;
    }
    const EncodedSpace space(spec, {{{parameter.name, parameter.from_unit(0)}}}, true);
    return repaired_point(space, space.encode(first));
}

/// A mask has one bit for each job. An unrelated phrase matches a given mask with a probability of
/// one in two billion.
using JobMask = std::uint32_t;
constexpr unsigned screening_jobs = 32;

/// This many words join an option or a variable to its value, as in `"name":"LR","value":"1"`.
constexpr std::size_t max_phrase_words = 3;

/// Sets `bit` for every phrase in the text. A phrase is a few consecutive words, keyed by its hash.
void mark_phrases(std::string_view text, JobMask bit,
                  std::unordered_map<std::size_t, JobMask>& phrases) {
    // A config file's line ends and quotes are escaped, as in `a: 1\nb: \"x\"`.
    constexpr std::string_view separators = " \"',:;\\{}[]()";
    std::array<std::size_t, max_phrase_words> starts{};
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) < text.size();) {
        std::ranges::rotate(starts, starts.begin() + 1);
        starts.back() = at;
        at = std::min(text.find_first_of(separators, at), text.size());
        for (const std::size_t start : starts) {
            phrases[std::hash<std::string_view>()(text.substr(start, at - start))] |= bit;
        }
    }
}

/// Returns the end of the parameter's range that is further from this value.
Value farthest_end(const Parameter& parameter, const Value& value) {
    return parameter.from_unit(parameter.to_unit(value).value_or(0) < 0.5 ? 1 : 0);
}

struct ScreenedParameter {
    /// The parameter's index in `Point::values`.
    std::size_t position = 0;
    Value other;
    JobMask mask = 0;
};

void screen_group(const Point& start, const std::vector<ScreenedParameter>& screened,
                  const RenderJob& render, std::set<std::string>& effective) {
    std::unordered_map<std::size_t, JobMask> phrases;
    for (unsigned job = 0; job < screening_jobs; ++job) {
        const JobMask bit = JobMask{1} << job;
        Point point = start;
        for (const ScreenedParameter& one : screened) {
            if ((one.mask & bit) != 0) {
                point.values[one.position].second = one.other;
            }
        }
        try {
            mark_phrases(render(point), bit, phrases);
        } catch (const Error&) {
            return; // The point may violate a constraint, so the spec is not at fault.
        }
    }
    std::unordered_set<JobMask> found;
    for (const auto& [hash, mask] : phrases) {
        found.insert(mask);
    }
    for (const ScreenedParameter& one : screened) {
        if (found.contains(one.mask) || found.contains(~one.mask)) {
            effective.insert(start.values[one.position].first);
        }
    }
}

/// Finds parameters that change the job, by rendering a fixed number of jobs for each large group.
/// It may miss some, such as a parameter that matters only together with another.
///
/// Each parameter gets two values and a random mask, whose bits say which value it has in each job.
/// If a phrase appears in exactly the jobs where a parameter has one of its values, the phrase must
/// come from that parameter, because no other parameter has the same mask.
std::set<std::string> screen_for_effects(const Spec& spec, const Point& first,
                                         const RenderJob& render) {
    std::set<std::string> effective;
    Random random(0, 0);
    for (const std::vector<std::size_t>& group : parameter_groups(spec.space)) {
        if (group.size() == 1) {
            continue;
        }
        const auto start = point_where_active(spec, first, spec.space[group[0]]);
        if (!start) {
            continue;
        }
        std::unordered_map<std::string_view, std::size_t> positions;
        for (const auto& [name, value] : start->values) {
            positions.emplace(name, positions.size());
        }
        std::vector<ScreenedParameter> screened;
        for (const std::size_t axis : group) {
            const std::size_t position = positions.at(spec.space[axis].name);
            screened.push_back({position,
                                farthest_end(spec.space[axis], start->values[position].second),
                                static_cast<JobMask>(random.bits())});
        }
        screen_group(*start, screened, render, effective);
    }
    return effective;
}

/// Returns all of a parameter's values if there are at most `count`. Otherwise returns `count`
/// values from across its range, starting with the two ends.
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

/// Returns whether the rule renders differently at the two ends of the parameter's range. `scope`
/// holds the rule's other parameters.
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

/// Returns the parameters that are known to change the job without a search. Nothing can overwrite
/// a rule of `patch.env`, so a parameter that changes such a rule changes the job.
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
        const auto start = point_where_active(*spec_, *first_, parameter);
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
    /// Returns the point with one value changed. Parameters that have a `when` are added or removed
    /// to match.
    Point with_value(Point point, const std::string& name, const Value& value) {
        point.set(name, value);
        UnitVector units = space_.encode(point);
        space_.normalize(units, random_);
        Point result = space_.decode(units);
        // Going through the unit cube may round a float, which would look like an effect.
        for (auto& [known, decoded] : result.values) {
            const Value* const exact = point.find(known);
            decoded = exact != nullptr ? *exact : decoded;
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
        lines.push_back(
            fmt::format("{0}: the parameter '{1}' changes nothing in the job, so its trials would "
                        "differ only by chance; pass it to the job as ${{{{ {1} }}}} where no "
                        "later rule overwrites it and no rounding hides it, or remove it",
                        spec.parameter_locations.at(parameter.name), parameter.name));
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
}

} // namespace ztune
