#include "search/tpe.hpp"

#include "search/feasible.hpp"
#include "search/parzen.hpp"

namespace ztune {
namespace {

constexpr double tpe_gamma = 0.15;
constexpr std::size_t max_good_trials = 25;
constexpr std::size_t tpe_candidate_count = 32;
constexpr std::int64_t tpe_tries = 10'000;

/// Best first. Failed and running trials come last, so that the search keeps away from both.
EncodedTrials rank_for_tpe(const EncodedTrials& sightings) {
    EncodedTrials ranked = rank_finished(sightings);
    std::ranges::copy_if(sightings, std::back_inserter(ranked), [](const EncodedTrial& one) {
        return one.is(Observation::Outcome::pending);
    });
    std::erase_if(ranked, [](const EncodedTrial& one) {
        return std::ranges::any_of(one.units, [](double unit) { return unit < 0 || unit > 1; });
    });
    return ranked;
}

} // namespace

std::vector<UnitVector> tpe_candidates(const EncodedSpace& domain, const EncodedTrials& sightings,
                                       Random& random) {
    EncodedTrials ranked = rank_for_tpe(sightings);
    const auto measured = static_cast<std::size_t>(std::ranges::count_if(
        ranked, [](const EncodedTrial& one) { return one.is(Observation::Outcome::complete); }));
    if (measured < 2 || ranked.size() < std::clamp<std::size_t>(domain.size() + 3, 6, 10)) {
        return {};
    }
    const auto share = std::ceil(tpe_gamma * static_cast<double>(ranked.size()));
    const std::size_t good_count =
        std::min({static_cast<std::size_t>(share), max_good_trials, measured});

    std::vector<UnitVector> best;
    std::vector<UnitVector> rest;
    std::vector<double> weights;
    for (EncodedTrial& one : ranked) {
        if (best.size() < good_count) {
            weights.push_back(static_cast<double>(good_count - best.size()));
            best.push_back(std::move(one.units));
        } else {
            rest.push_back(std::move(one.units));
        }
    }
    const ParzenEstimator good(domain.spec().space, best, weights);
    const ParzenEstimator bad(domain.spec().space, rest, std::vector<double>(rest.size(), 1));

    FeasibleFinder finder(domain, random, tpe_tries);
    std::multimap<double, UnitVector> by_odds_against;
    for (std::size_t k = 0; k < tpe_candidate_count; ++k) {
        if (UnitVector units = good.sample(random); finder.repair(units)) {
            by_odds_against.emplace(bad.log_density(units) - good.log_density(units), units);
        }
    }
    std::vector<UnitVector> ordered;
    for (auto& [odds, units] : by_odds_against) {
        ordered.push_back(std::move(units));
    }
    return ordered;
}

} // namespace ztune
