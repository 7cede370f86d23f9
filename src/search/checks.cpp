#include "search/checks.hpp"

#include "search/legal.hpp"
#include "search/suggest.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

constexpr std::size_t most_told = 5;

/// For each constraint that cannot be worked out for some points, the first reason.
std::map<const Constraint*, std::string> evaluation_errors(const Spec& spec) {
    constexpr int draws = 100;
    std::map<const Constraint*, std::string> errors;
    const Domain domain(spec);
    Random random(0, 0);
    for (int k = 0; k < draws && !spec.constraints.empty(); ++k) {
        const Point point = domain.to_point(domain.draw(random));
        for (const Constraint& constraint : spec.constraints) {
            try {
                std::ignore = constraint.condition.shortfall(point);
            } catch (const Error& error) {
                errors.try_emplace(&constraint, error.what());
            }
        }
    }
    return errors;
}

/// The index of the first constraint that cannot hold together with those before it and the held
/// values, given that all together cannot. Nothing if even with none there is no point.
std::optional<std::size_t> first_too_many(const Spec& spec, const Point& held, bool insist) {
    std::size_t fewest = 0;
    for (std::size_t most = spec.constraints.size(); fewest < most;) {
        Spec part = spec;
        const std::size_t middle = (fewest + most) / 2;
        part.constraints.resize(middle);
        if (any_point(part, held, insist)) {
            fewest = middle + 1;
        } else {
            most = middle;
        }
    }
    return fewest > 0 ? std::optional(fewest - 1) : std::nullopt;
}

std::string why_no_point(const Spec& spec, const std::map<const Constraint*, std::string>& errors) {
    const std::size_t index = first_too_many(spec, {}, false).value_or(0);
    const Constraint& culprit = spec.constraints.at(index);
    Spec alone = spec;
    alone.constraints = {culprit};
    const bool by_itself = index == 0 || !any_point(alone, {}, false);
    const auto error = errors.find(&culprit);
    return fmt::format("{}: constraints: no point was found that satisfies '{}'{}; {}",
                       culprit.place, culprit.condition.text(),
                       by_itself ? "" : " together with the constraints before it",
                       error != errors.end() ? error->second : "loosen it, or widen the ranges");
}

std::string why_not(const Spec& spec, const Wish& wish) {
    const auto index = first_too_many(spec, wish.point, true);
    return fmt::format(
        "{}: enqueue: no point with {} {}", wish.place, wish.point.describe(),
        index ? fmt::format("satisfies the constraint '{}'",
                            spec.constraints[*index].condition.text())
              : "exists, since a parameter's 'when' does not hold there; leave that one out");
}

} // namespace

Strings check_search(const Spec& spec) {
    const auto errors = evaluation_errors(spec);
    if (!spec.constraints.empty() && !any_point(spec, {}, false)) {
        throw Error(why_no_point(spec, errors));
    }
    Strings lines;
    if (const Point defaults = defaults_of(spec.space); !any_point(spec, defaults, false)) {
        const Constraint& culprit =
            spec.constraints.at(first_too_many(spec, defaults, false).value_or(0));
        lines.push_back(fmt::format("{}: constraints: the defaults, which are trial 0, break '{}'",
                                    culprit.place, culprit.condition.text()));
    }
    for (const Wish& wish : spec.enqueue) {
        if (lines.size() < most_told && !any_point(spec, wish.point, true)) {
            lines.push_back(why_not(spec, wish));
        }
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
    for (const auto& [constraint, error] : errors) {
        lines.push_back(fmt::format("{}: points for which a constraint cannot be worked out are "
                                    "not tried: {}",
                                    constraint->place, error));
    }
    return lines;
}

std::optional<Point> nearby_with(const Spec& spec, const Point& from, const std::string& parameter,
                                 const Value& value) {
    constexpr std::int64_t tries = 1000;
    const Domain domain(spec, {{{parameter, value}}}, true);
    Random random(0, 0);
    Units units = domain.to_units(from);
    return LegalFinder(domain, random, tries).mend(units) ? std::optional(domain.to_point(units))
                                                          : std::nullopt;
}

bool grid_exceeds(const Spec& spec, int count) {
    const auto steps = (count + std::int64_t{100'000}) * std::ssize(spec.space);
    return first_on_grid(Domain(spec), steps, [&](const Point& /*point*/) { return --count < 0; })
        .has_value();
}

} // namespace ztune
