#include "search/suggest.hpp"

#include "search/design.hpp"
#include "search/gp/gp.hpp"
#include "search/legal.hpp"
#include "search/sobol.hpp"
#include "search/tpe.hpp"

#include <unordered_set>

namespace ztune {
namespace {

/// These bound the search for a point that is legal and new, at a few seconds.
constexpr std::int64_t random_tries = 50'000;
constexpr std::int64_t grid_steps = 2'000'000;
/// Past this, a Gaussian process has too many length scales to learn.
constexpr std::size_t most_axes_for_gp = 60;

/// Takes the first of some candidates that would not waste a trial.
class Picker {
public:
    Picker(const Domain& domain, const History& history, const Sightings& sightings)
        : domain_(&domain), crowding_(domain, sightings) {
        for (const Observation& seen : history) {
            tried_.insert(seen.point.key());
        }
    }

    [[nodiscard]] std::optional<Point> first(const std::vector<Units>& candidates,
                                             bool even_if_close = false) const {
        for (const Units& units : candidates) {
            if (!even_if_close && crowding_.is_taken(units)) {
                continue;
            }
            if (Point point = domain_->to_point(units); is_new(point) && domain_->allows(point)) {
                return point;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Point> at_random(Random& random) const {
        constexpr int attempts = 200;
        constexpr int plain_draws = 2000;
        LegalFinder finder(*domain_, random, random_tries);
        for (int attempt = 0; !finder.is_spent() && attempt < attempts;) {
            if (const auto units = finder.draw(attempt == 0 ? plain_draws : 1)) {
                if (auto point = first({*units}, ++attempt > attempts / 2)) {
                    return point;
                }
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Point> next_on_grid() const {
        const auto steps = grid_steps + static_cast<std::int64_t>(tried_.size() * domain_->size());
        return first_on_grid(*domain_, steps, [&](const Point& point) { return is_new(point); });
    }

private:
    [[nodiscard]] bool is_new(const Point& point) const { return !tried_.contains(point.key()); }

    const Domain* domain_;
    Crowding crowding_;
    std::unordered_set<std::string> tried_;
};

/// The best point of each earlier study, moved into this study's space, and at a study's start
/// further good ones that differ from them.
std::vector<Units> earlier_winners(const Domain& domain, const std::vector<Sightings>& earlier,
                                   const Sightings& own) {
    constexpr double apart = 0.15;
    const std::size_t most = own.size() < earlier.size() + 2 ? 20 : 1;
    std::vector<Units> winners;
    // Each is moved to the same point every time, so it is tried only once.
    Random random(0, 0);
    LegalFinder finder(domain, random, random_tries / 5);
    for (std::size_t rank = 0; rank < most; ++rank) {
        for (const Sightings& study : earlier) {
            if (rank >= study.size() || !study[rank].is(Observation::Outcome::measured)) {
                continue;
            }
            Units units = study[rank].units;
            const auto is_near = [&](const Sighting& one) {
                return rank > 0 && squared_distance(domain, units, one.units) < apart * apart;
            };
            if (finder.mend(units) && std::ranges::none_of(own, is_near)) {
                winners.push_back(std::move(units));
            }
        }
    }
    return winners;
}

std::optional<Point> learn(const Domain& domain, Sampler sampler, const Picker& picker,
                           const Sightings& own, const std::vector<History>& histories,
                           Random& random) {
    std::vector<Sightings> earlier;
    for (const History& history : histories) {
        if (Sightings ranked = best_first(sightings_of(domain, history)); !ranked.empty()) {
            earlier.push_back(std::move(ranked));
        }
    }
    std::optional<Point> point = picker.first(earlier_winners(domain, earlier, own));
    if (sampler == Sampler::tpe) {
        return point ? point : picker.first(tpe_candidates(domain, own, random));
    }
    point = point ? point : picker.first(gp_candidates(domain, own, earlier, random));
    return point ? point : picker.first(design_candidates(domain, own, random));
}

std::optional<Point> sample(const Domain& domain, Sampler sampler, std::int64_t seed,
                            const History& history, const std::vector<History>& earlier) {
    const auto number = static_cast<std::uint32_t>(history.size());
    const Sightings own = sightings_of(domain, history);
    const Picker picker(domain, history, own);
    Random random(seed, number);
    if (sampler == Sampler::automatic) {
        sampler = domain.size() <= most_axes_for_gp ? Sampler::gp : Sampler::tpe;
    }
    std::optional<Point> point;
    if (sampler == Sampler::gp || sampler == Sampler::tpe) {
        point = learn(domain, sampler, picker, own, earlier, random);
    }
    if (sampler == Sampler::grid) {
        point = picker.next_on_grid();
        return point ? point : picker.at_random(random);
    }
    if (!point && sampler != Sampler::random) {
        Units units = Sobol(domain.size(), seed).point(number);
        domain.settle(units, random);
        point = picker.first({units});
    }
    point = point ? point : picker.at_random(random);
    return point ? point : picker.next_on_grid();
}

bool has_all(const Point& whole, const Point& part) {
    return std::ranges::all_of(part.values,
                               [&](const auto& entry) { return has(whole.values, entry); });
}

/// The entries of `enqueue` that are still to be tried. A trial after the first answers one
/// partial entry, and any trial answers those that are its whole point.
std::vector<Point> open_wishes(const Spec& spec, const History& history) {
    std::vector<Point> open;
    std::ranges::transform(spec.enqueue, std::back_inserter(open), &Wish::point);
    for (std::size_t number = 0; number < history.size() && !open.empty(); ++number) {
        const Point& point = history[number].point;
        const auto answered =
            std::ranges::find_if(open, [&](const Point& wish) { return has_all(point, wish); });
        if (number > 0 && answered != open.end()) {
            open.erase(answered);
        }
        std::erase_if(open, [&](const Point& wish) { return has_all(wish, point); });
    }
    return open;
}

} // namespace

Point defaults_of(const Space& space) {
    Point point;
    for (const Parameter& parameter : space) {
        if (parameter.default_value) {
            point.values.emplace_back(parameter.name, *parameter.default_value);
        }
    }
    return point;
}

std::optional<Point> any_point(const Spec& spec, const Point& held, bool insist) {
    return sample(Domain(spec, held, insist), Sampler::random, 0, {}, {});
}

std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier) {
    const std::vector<Point> wishes =
        history.empty() ? std::vector{defaults_of(spec.space)} : open_wishes(spec, history);
    for (const Point& wish : wishes) {
        const Domain domain(spec, wish, !history.empty());
        if (auto point = sample(domain, spec.sampler, seed, history, earlier)) {
            return point;
        }
    }
    return sample(Domain(spec), spec.sampler, seed, history, earlier);
}

} // namespace ztune
