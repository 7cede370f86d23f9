#include "search/gp/gp.hpp"

#include "search/design.hpp"
#include "search/gp/classifier.hpp"
#include "search/gp/climb.hpp"
#include "search/gp/regression.hpp"
#include "search/gp/warp.hpp"

#include <memory>

namespace ztune {
namespace {

using gp::Array;
using gp::Index;
using gp::Matrix;
using Outcome = Observation::Outcome;

/// A fit's time grows with the cube of its trials.
constexpr std::size_t most_modelled = 150;
constexpr std::size_t most_modelled_earlier = 100;
constexpr std::size_t leader_count = 4;
constexpr std::size_t shortest_start = 4;
/// The power of the chance of success that a point's expected gain is multiplied by.
constexpr double caution = 2;

template <typename Test> Sightings those(Sightings sightings, Test test) {
    std::erase_if(sightings, [&](const Sighting& one) { return !test(one); });
    return sightings;
}

Sightings joined(Sightings first, const Sightings& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

template <typename Number> Array each(const Sightings& sightings, Number number) {
    Array numbers(sightings.size());
    std::ranges::transform(sightings, numbers.begin(), number);
    return numbers;
}

std::vector<Units> units_of(const Sightings& sightings) {
    std::vector<Units> points;
    std::ranges::transform(sightings, std::back_inserter(points), &Sighting::units);
    return points;
}

Matrix places(const Domain& domain, const Sightings& sightings) {
    return gp::to_matrix(domain, units_of(sightings));
}

/// At most `most` of trials that come best first: the very best, the nearest to the first, the
/// latest, which show what was just tried in vain, and others at random.
Sightings thinned(const Domain& domain, Sightings ranked, std::size_t most, Random& random) {
    if (ranked.size() <= most) {
        return ranked;
    }
    const auto part = static_cast<std::ptrdiff_t>(most / 4);
    const Units best = ranked[0].units;
    std::ranges::stable_sort(ranked.begin() + part, ranked.end(), {}, [&](const Sighting& one) {
        return squared_distance(domain, one.units, best);
    });
    std::ranges::sort(ranked.begin() + (2 * part), ranked.end(), std::greater(), &Sighting::seen);
    for (std::size_t k = 3 * (most / 4); k < most; ++k) {
        std::swap(ranked[k], ranked[k + random.below(ranked.size() - k)]);
    }
    ranked.resize(most);
    return ranked;
}

/// What another study found, as a shape for this one's values to follow. Only the order of its
/// values counts, so their scale does not matter; its failures come last.
gp::Trend lesson_of(const Domain& domain, const Sightings& study, double weight, Random& random) {
    const Sightings ranked = thinned(domain, best_first(study), most_modelled_earlier, random);
    const Array losses = each(ranked, &Sighting::standing);
    const auto model = std::make_shared<gp::Regression>(
        domain, places(domain, ranked), gp::rank_shares(losses).unaryExpr(&gp::quantile));
    return {[model](const Matrix& points) { return model->mean(points); }, 0.7 * weight, 0.5};
}

/// The chance that a trial succeeds and keeps within the metrics' bounds.
class Odds {
public:
    Odds(const Domain& domain, const Sightings& ended, const Sightings& valued)
        : clueless_(valued.empty()) {
        for (std::size_t k = 0; !clueless_ && k < valued[0].seen->excesses.size(); ++k) {
            const Array excesses =
                each(valued, [k](const Sighting& one) { return one.seen->excesses[k]; });
            clueless_ = excesses[0] > 0 && (excesses == excesses[0]).all();
            bounds_.emplace_back(domain, places(domain, valued), excesses);
        }
        if (clueless_ ||
            std::ranges::any_of(ended, [](const Sighting& one) { return one.is(Outcome::bad); })) {
            failures_.emplace(domain, places(domain, ended),
                              each(ended, [this](const Sighting& one) {
                                  return clueless_ || one.is(Outcome::bad) ? -1 : 1;
                              }));
        }
    }

    /// Every trial failed, or broke one bound by the same amount, so nothing shows the way.
    [[nodiscard]] bool is_clueless() const { return clueless_; }

    [[nodiscard]] Array log_chance(const Matrix& points) const {
        Array sum =
            failures_ ? failures_->log_chance_of_success(points) : Array::Zero(points.rows());
        for (const gp::Regression& bound : bounds_) {
            sum += bound.log_chance_below(0, points);
        }
        return sum;
    }

private:
    bool clueless_;
    std::vector<gp::Regression> bounds_;
    std::optional<gp::Classifier> failures_;
};

/// How strongly to shun points that are more likely to fail than not. It grows with each of the
/// latest trials that went wrong, so that the search cannot live beyond an edge.
double wariness(const Sightings& sightings) {
    constexpr std::size_t memory = 5;
    const Sightings ended =
        those(sightings, [](const Sighting& one) { return !one.is(Outcome::pending); });
    double weight = 5;
    for (std::size_t k = ended.size() - std::min(memory, ended.size()); k < ended.size(); ++k) {
        weight *= ended[k].is(Outcome::measured) || ended[k].is(Outcome::pruned) ? 1 : 3;
    }
    return weight;
}

/// Gains too small to matter are made nearly equal, so that the chance of failing decides.
Array floored(const Array& log_gains) {
    constexpr double negligible = -20;
    const Array lack = (negligible - log_gains).max(0.0);
    return log_gains.max(negligible) - lack.log1p();
}

bool has_stalled(const Sightings& ended, const Sighting& best) {
    constexpr int patience = 4;
    return std::ranges::count_if(
               ended, [&](const Sighting& one) { return one.seen > best.seen; }) >= patience;
}

std::optional<Units> worthiest_safe(const Domain& domain, const std::vector<Units>& candidates,
                                    const Odds& odds, const gp::Worth& worth) {
    const Matrix points = gp::to_matrix(domain, candidates);
    const Array worths = (odds.log_chance(points) > std::log(0.5)).select(worth(points), -HUGE_VAL);
    Index best = 0;
    return !candidates.empty() && worths.maxCoeff(&best) > -HUGE_VAL
               ? std::optional(candidates[static_cast<std::size_t>(best)])
               : std::nullopt;
}

} // namespace

std::vector<Units> gp_candidates(const Domain& domain, const Sightings& sightings,
                                 const Crowding& crowding, const std::vector<Sightings>& earlier,
                                 Random& random) {
    const Sightings ended = thinned(domain, best_first(sightings), most_modelled, random);
    const Sightings valued = those(ended, [](const Sighting& one) { return one.seen->has_loss(); });
    const bool starting =
        sightings.size() < shortest_start + (domain.size() / 5) || ended.size() < 3;
    if (ended.size() < 2 || (starting && earlier.empty())) {
        return {};
    }
    const Odds odds(domain, ended, valued);
    if (odds.is_clueless()) {
        // What is furthest from the failures; every third turn is left to look between them.
        const gp::Worth chance = [&](const Matrix& points) { return odds.log_chance(points); };
        return sightings.size() % 3 == 0 ? std::vector<Units>()
                                         : gp::climb(domain, chance, crowding, {}, random);
    }
    Sightings running =
        those(sightings, [](const Sighting& one) { return one.is(Outcome::pending); });
    running.erase(running.begin(),
                  running.end() - std::min<std::ptrdiff_t>(std::ssize(running), most_modelled));

    gp::Trends lessons;
    for (const Sightings& study : earlier) {
        lessons.push_back(
            lesson_of(domain, study, 1 / static_cast<double>(earlier.size()), random));
    }
    const Sightings rated = those(ended, [](const Sighting& one) { return !one.is(Outcome::bad); });
    gp::Regression loss(domain, places(domain, rated), each(rated, &Sighting::loss), lessons,
                        each(rated, &Sighting::doubt));
    loss.expect(places(domain, running));

    Sightings leaders = those(valued, [&](const Sighting& one) {
        return one.is(Outcome::measured) && is_legal(domain.spec(), one.seen->point);
    });
    // Until some trial keeps within the bounds, any that does is a gain.
    const double target = leaders.empty()
                              ? loss.mean(places(domain, valued)).maxCoeff()
                              : loss.mean(places(domain, joined(leaders, running))).minCoeff();
    leaders = leaders.empty() ? valued : leaders;
    leaders.resize(std::min(leaders.size(), leader_count));

    const double wall = wariness(sightings);
    const gp::Worth worth = [&](const Matrix& points) {
        const Array chance = odds.log_chance(points);
        return Array(floored(loss.log_expected_gain(target, points)) + (caution * chance) +
                     (wall * (chance - std::log(0.5)).min(0.0)));
    };
    std::vector<Units> found = gp::climb(domain, worth, crowding, units_of(leaders), random);
    // Under noise the model can settle on a lucky place, so a search that stalls looks further at
    // every other turn.
    if (has_stalled(ended, leaders[0]) && sightings.size() % 2 == 0) {
        const std::vector<Units> probes = probes_from(domain, leaders[0].units, sightings, random);
        if (auto probe = worthiest_safe(domain, probes, odds, worth)) {
            found.insert(found.begin(), std::move(*probe));
        }
    }
    return found;
}

} // namespace ztune
