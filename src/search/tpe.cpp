#include "search/tpe.hpp"

#include <algorithm>
#include <limits>

namespace ztune {
namespace {

constexpr double good_share = 0.15;
constexpr std::size_t most_good = 25;
constexpr std::size_t candidate_count = 32;
constexpr double worst = std::numeric_limits<double>::infinity();

using Ranked = std::vector<std::pair<double, Units>>;

/// Nothing for a point that lies outside the space, as one from before a change of range may.
std::optional<Units> to_units(const Space& space, const Point& point) {
    Units units;
    for (const Parameter& parameter : space) {
        const Value* const value = point.find(parameter.name);
        const auto unit = value != nullptr ? parameter.to_unit(*value) : std::nullopt;
        if (!unit) {
            return std::nullopt;
        }
        units.push_back(*unit);
    }
    return units;
}

void sort_by_first(Ranked& ranked) {
    std::ranges::stable_sort(ranked, {}, &Ranked::value_type::first);
}

/// Best first. Failed and running trials come last, so that the search keeps away from both.
Ranked rank(const Space& space, const History& history) {
    Ranked ranked;
    for (const Observation& seen : history) {
        auto units = to_units(space, seen.point);
        if (units && seen.outcome != Observation::Outcome::unknown) {
            const bool measured = seen.outcome == Observation::Outcome::measured;
            ranked.emplace_back(measured ? seen.loss : worst, std::move(*units));
        }
    }
    sort_by_first(ranked);
    return ranked;
}

} // namespace

std::vector<Units> tpe_candidates(const Space& space, const History& history, Random& random) {
    Ranked ranked = rank(space, history);
    const auto measured = static_cast<std::size_t>(
        std::ranges::count_if(ranked, [](const auto& entry) { return entry.first < worst; }));
    if (measured < 2 || ranked.size() < std::clamp<std::size_t>(space.size() + 3, 6, 10)) {
        return {};
    }
    const auto share = std::ceil(good_share * static_cast<double>(ranked.size()));
    const std::size_t good_count = std::min({static_cast<std::size_t>(share), most_good, measured});

    std::vector<Units> best;
    std::vector<Units> rest;
    std::vector<double> weights;
    for (auto& [loss, units] : ranked) {
        if (best.size() < good_count) {
            weights.push_back(static_cast<double>(good_count - best.size()));
            best.push_back(std::move(units));
        } else {
            rest.push_back(std::move(units));
        }
    }
    const Parzen good(space, best, weights);
    const Parzen bad(space, rest, std::vector<double>(rest.size(), 1));

    Ranked candidates;
    while (candidates.size() < candidate_count) {
        Units units = good.sample(random);
        // Judge the value that would run, not the place that was drawn.
        for (std::size_t i = 0; i < space.size(); ++i) {
            units[i] = space[i].to_unit(space[i].from_unit(units[i])).value_or(units[i]);
        }
        const double odds_against = bad.log_density(units) - good.log_density(units);
        candidates.emplace_back(odds_against, std::move(units));
    }
    sort_by_first(candidates);
    std::vector<Units> ordered;
    for (auto& [odds, units] : candidates) {
        ordered.push_back(std::move(units));
    }
    return ordered;
}

} // namespace ztune
