#include "search/spec_checks/spec_checks.hpp"
#include "search/suggester.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_search_errors = 5;

/// Returns a feasible point that has the `fixed` values, if one can be found. See `EncodedSpace`
/// for `require_fixed`.
std::optional<Point> find_feasible_point(const Spec& spec, const Point& fixed, bool require_fixed) {
    const EncodedSpace space(spec, fixed, require_fixed);
    const TriedPoints none{{}, ProximityIndex(space)};
    GridCursor start;
    CandidatePicker picker(space, none, start);
    Random random(0, 0);
    const auto point = picker.pick_random(random);
    return point ? point : picker.next_on_grid();
}

/// Returns the first error of each constraint that cannot be evaluated at some points.
std::map<const Constraint*, std::string> evaluation_errors(const Spec& spec) {
    constexpr int draws = 100;
    std::map<const Constraint*, std::string> errors;
    const EncodedSpace space(spec);
    Random random(0, 0);
    for (int k = 0; k < draws && !spec.constraints.empty(); ++k) {
        const Point point = space.decode(space.sample(random));
        for (const Constraint& constraint : spec.constraints) {
            try {
                std::ignore = constraint.condition.violation(point);
            } catch (const Error& error) {
                errors.try_emplace(&constraint, error.what());
            }
        }
    }
    return errors;
}

/// Returns the index of the first constraint that conflicts with the earlier ones and the fixed
/// values. All constraints together must be infeasible. Returns nothing if there is no point even
/// without constraints.
std::optional<std::size_t> first_conflicting_constraint(const Spec& spec, const Point& fixed,
                                                        bool require_fixed) {
    std::size_t low = 0;
    for (std::size_t high = spec.constraints.size(); low < high;) {
        Spec part = spec;
        const std::size_t middle = (low + high) / 2;
        part.constraints.resize(middle);
        if (find_feasible_point(part, fixed, require_fixed)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 ? std::optional(low - 1) : std::nullopt;
}

std::string infeasible_space_error(const Spec& spec,
                                   const std::map<const Constraint*, std::string>& errors) {
    const std::size_t index = first_conflicting_constraint(spec, {}, false).value_or(0);
    const Constraint& culprit = spec.constraints.at(index);
    Spec alone = spec;
    alone.constraints = {culprit};
    const bool by_itself = index == 0 || !find_feasible_point(alone, {}, false);
    const auto error = errors.find(&culprit);
    return fmt::format("{}: constraints: no point was found that satisfies '{}'{}; {}",
                       culprit.location, culprit.condition.text(),
                       by_itself ? "" : " together with the constraints before it",
                       error != errors.end() ? error->second : "loosen it, or widen the ranges");
}

std::string infeasible_enqueue_error(const Spec& spec, const EnqueuedPoint& entry) {
    const auto index = first_conflicting_constraint(spec, entry.point, true);
    return fmt::format(
        "{}: enqueue: no point with {} {}", entry.location, entry.point.describe(),
        index ? fmt::format("satisfies the constraint '{}'",
                            spec.constraints[*index].condition.text())
              : "exists, since a parameter's 'when' does not hold there; leave that one out");
}

} // namespace

Strings check_feasibility(const Spec& spec) {
    const auto errors = evaluation_errors(spec);
    if (!spec.constraints.empty() && !find_feasible_point(spec, {}, false)) {
        throw Error(infeasible_space_error(spec, errors));
    }
    Strings lines;
    if (const Point defaults = default_point(spec.space);
        !find_feasible_point(spec, defaults, false)) {
        const Constraint& culprit =
            spec.constraints.at(first_conflicting_constraint(spec, defaults, false).value_or(0));
        lines.push_back(fmt::format("{}: constraints: the defaults, which are trial 0, break '{}'",
                                    culprit.location, culprit.condition.text()));
    }
    for (const EnqueuedPoint& entry : spec.enqueue) {
        if (lines.size() < max_search_errors && !find_feasible_point(spec, entry.point, true)) {
            lines.push_back(infeasible_enqueue_error(spec, entry));
        }
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
    for (const auto& [constraint, error] : errors) {
        lines.push_back(
            fmt::format("{}: ztune skips the points at which a constraint cannot be evaluated: {}",
                        constraint->location, error));
    }
    return lines;
}

bool grid_exceeds(const Spec& spec, int count) {
    const auto steps = (count + std::int64_t{100'000}) * std::ssize(spec.space);
    return first_on_grid(EncodedSpace(spec), steps,
                         [&](const Point& /*point*/) { return --count < 0; })
        .has_value();
}

} // namespace ztune
