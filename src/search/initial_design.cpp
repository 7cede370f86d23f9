#include "search/initial_design.hpp"

#include "search/feasible.hpp"

namespace ztune {
namespace {

constexpr std::size_t design_candidate_count = 64;
constexpr std::int64_t design_tries = 20'000;

/// The log of the maximum projection criterion (Joseph, Gul and Ba, 2015): it grows when the
/// point is near another along even one axis.
double max_pro_criterion(const EncodedSpace& domain, const UnitVector& units,
                         const EncodedTrials& sightings) {
    constexpr double far = 0.3;
    double total = -HUGE_VAL;
    for (const EncodedTrial& other : sightings) {
        double term = 0;
        for (std::size_t i = 0; i < units.size(); ++i) {
            const double gap = std::abs(units[i] - other.units[i]);
            const bool other_choice = !domain.axes()[i].ordered && gap > 0;
            term -=
                2 * std::log(0.1 + (other_choice || std::isnan(gap) ? far : std::min(gap, far)));
        }
        total = std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
    }
    return total;
}

/// The share of each ordered axis, around its middle, that is drawn from. The ends come in as
/// trials fail, or when many start at once.
double design_spread(const EncodedTrials& sightings) {
    if (sightings.empty()) {
        return 0.1;
    }
    const auto failed = std::ranges::count_if(
        sightings, [](const EncodedTrial& one) { return one.is(Observation::Outcome::failed); });
    const auto surplus = std::max<std::ptrdiff_t>(std::ssize(sightings) - 5, 0);
    return std::min(1.0, 0.55 + (0.15 * static_cast<double>(failed)) +
                             (0.05 * static_cast<double>(surplus)));
}

} // namespace

std::vector<UnitVector> design_candidates(const EncodedSpace& domain,
                                          const EncodedTrials& sightings, Random& random) {
    FeasibleFinder finder(domain, random, scaled_tries(domain, design_tries));
    const double spread = design_spread(sightings);
    const std::size_t count = sightings.empty() ? 1 : design_candidate_count;
    std::multimap<double, UnitVector> ranked;
    while (ranked.size() < count && !finder.is_exhausted()) {
        UnitVector units(domain.size());
        for (std::size_t i = 0; i < units.size(); ++i) {
            const bool has_middle = domain.axes()[i].ordered;
            units[i] = 0.5 + ((random.uniform() - 0.5) * (has_middle ? spread : 1));
        }
        if (const auto legal = finder.repair(units) ? units : finder.sample()) {
            ranked.emplace(max_pro_criterion(domain, *legal, sightings), *legal);
        }
    }
    std::vector<UnitVector> candidates;
    for (auto& [score, units] : ranked) {
        candidates.push_back(std::move(units));
    }
    return candidates;
}

std::vector<UnitVector> exploration_probes(const EncodedSpace& domain, const UnitVector& from,
                                           const EncodedTrials& sightings, Random& random) {
    constexpr double wide = 0.24;
    std::vector<UnitVector> probes;
    for (std::size_t i = 0; i < from.size(); ++i) {
        if (!domain.axes()[i].ordered || std::isnan(from[i])) {
            continue;
        }
        std::vector<double> places;
        for (const EncodedTrial& one : sightings) {
            if (!std::isnan(one.units[i])) {
                places.push_back(std::clamp(one.units[i], 0.0, 1.0));
            }
        }
        std::ranges::sort(places);
        // Mirrored at the ends, so that each end is the middle of a stretch.
        places.insert(places.begin(), -places.front());
        places.push_back(2 - places.back());
        for (std::size_t k = 1; k < places.size(); ++k) {
            if (places[k] - places[k - 1] <= wide) {
                continue;
            }
            UnitVector units = from;
            units[i] = std::clamp((places[k - 1] + places[k]) / 2, wide / 6, 1 - (wide / 6));
            domain.normalize(units, random);
            if (!has(places, units[i]) && domain.violation(units) == 0) {
                probes.push_back(std::move(units));
            }
        }
    }
    return probes;
}

} // namespace ztune
