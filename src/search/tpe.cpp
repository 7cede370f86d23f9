#include "search/tpe.hpp"

#include "search/legal.hpp"
#include "search/parzen.hpp"

namespace ztune {
namespace {

constexpr double good_share = 0.15;
constexpr std::size_t most_good = 25;
constexpr std::size_t candidate_count = 32;
constexpr std::int64_t tries = 10'000;

/// Best first. Failed and running trials come last, so that the search keeps away from both.
Sightings rank(const Sightings& sightings) {
    Sightings ranked = best_first(sightings);
    std::ranges::copy_if(sightings, std::back_inserter(ranked),
                         [](const Sighting& one) { return one.is(Observation::Outcome::pending); });
    std::erase_if(ranked, [](const Sighting& one) {
        return std::ranges::any_of(one.units, [](double unit) { return unit < 0 || unit > 1; });
    });
    return ranked;
}

} // namespace

std::vector<Units> tpe_candidates(const Domain& domain, const Sightings& sightings,
                                  Random& random) {
    Sightings ranked = rank(sightings);
    const auto measured = static_cast<std::size_t>(std::ranges::count_if(
        ranked, [](const Sighting& one) { return one.is(Observation::Outcome::measured); }));
    if (measured < 2 || ranked.size() < std::clamp<std::size_t>(domain.size() + 3, 6, 10)) {
        return {};
    }
    const auto share = std::ceil(good_share * static_cast<double>(ranked.size()));
    const std::size_t good_count = std::min({static_cast<std::size_t>(share), most_good, measured});

    std::vector<Units> best;
    std::vector<Units> rest;
    std::vector<double> weights;
    for (Sighting& one : ranked) {
        if (best.size() < good_count) {
            weights.push_back(static_cast<double>(good_count - best.size()));
            best.push_back(std::move(one.units));
        } else {
            rest.push_back(std::move(one.units));
        }
    }
    const Parzen good(domain.spec().space, best, weights);
    const Parzen bad(domain.spec().space, rest, std::vector<double>(rest.size(), 1));

    LegalFinder finder(domain, random, tries);
    std::multimap<double, Units> by_odds_against;
    for (std::size_t k = 0; k < candidate_count; ++k) {
        if (Units units = good.sample(random); finder.mend(units)) {
            by_odds_against.emplace(bad.log_density(units) - good.log_density(units), units);
        }
    }
    std::vector<Units> ordered;
    for (auto& [odds, units] : by_odds_against) {
        ordered.push_back(std::move(units));
    }
    return ordered;
}

} // namespace ztune
