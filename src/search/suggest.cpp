#include "search/suggest.hpp"

#include "search/design.hpp"
#include "search/gp/gp.hpp"
#include "search/picker.hpp"
#include "search/sobol.hpp"
#include "search/tpe.hpp"

namespace ztune {
namespace {

/// Past this, a Gaussian process has too many length scales to learn.
constexpr std::size_t most_axes_for_gp = 60;

Sampler sampler_of(const Spec& spec) {
    if (spec.sampler != Sampler::automatic) {
        return spec.sampler;
    }
    return spec.space.size() <= most_axes_for_gp ? Sampler::gp : Sampler::tpe;
}

/// The best point of each earlier study, moved into this study's space, and at a study's start
/// further good ones that differ from them.
std::vector<Units> earlier_winners(const Domain& domain, const std::vector<Sightings>& earlier,
                                   const Sightings& own) {
    constexpr double apart = 0.15;
    const std::size_t most = own.size() < earlier.size() + 2 ? 20 : 1;
    std::vector<Units> winners;
    // Each is moved to the same point every time, so it is tried only once.
    Random random(0, 0);
    LegalFinder finder(domain, random, Picker::random_tries / 5);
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

bool has_all(const Point& whole, const Point& part) {
    return std::ranges::all_of(part.values,
                               [&](const auto& entry) { return has(whole.values, entry); });
}

/// Takes a trial's point off the entries of `enqueue` that are still to be tried. A trial that does
/// not run the defaults answers one partial entry, and any trial answers those that are its whole
/// point.
void answer_wishes(std::vector<Point>& open, bool of_defaults, const Point& point) {
    const auto answered =
        std::ranges::find_if(open, [&](const Point& wish) { return has_all(point, wish); });
    if (!of_defaults && answered != open.end()) {
        open.erase(answered);
    }
    std::erase_if(open, [&](const Point& wish) { return has_all(wish, point); });
}

} // namespace

/// Its parts point to each other, so it stays where it is made.
class Searcher::Memory {
public:
    Memory(Spec spec, std::int64_t seed, std::vector<History> earlier)
        : spec_(std::move(spec)), seed_(seed), sampler_(sampler_of(spec_)), domain_(spec_),
          earlier_histories_(std::move(earlier)), tried_{{}, Crowding(domain_)} {
        std::ranges::transform(spec_.enqueue, std::back_inserter(wishes_), &Wish::point);
        for (const History& history : earlier_histories_) {
            std::vector<Units> places;
            for (const Observation& seen : history) {
                places.push_back(domain_.to_units(seen.point));
            }
            if (Sightings ranked = best_first(sightings_of(domain_, history, std::move(places)));
                !ranked.empty()) {
                earlier_.push_back(std::move(ranked));
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return places_.size(); }

    void set(std::size_t number, Observation seen) {
        if (number == size()) {
            places_.push_back({domain_.to_units(seen.point), Observation::Outcome::unknown});
            tried_.keys.insert(seen.point.key());
            answer_wishes(wishes_, runs_defaults(number), seen.point);
        }
        Place& place = places_.at(number);
        tried_.crowding.remove(place.units, place.outcome);
        place.outcome = seen.outcome;
        tried_.crowding.add(place.units, place.outcome);
        if (learns() && number == history_.size()) {
            history_.push_back(std::move(seen));
        } else if (learns()) {
            seen.point = std::move(history_[number].point);
            history_[number] = std::move(seen);
        }
    }

    std::optional<Point> next() {
        const bool of_defaults = runs_defaults(size());
        const std::vector<Point> defaults{of_defaults ? defaults_of(spec_.space) : Point()};
        for (const Point& wish : of_defaults ? defaults : wishes_) {
            GridMark start;
            if (auto point = sample(Domain(spec_, wish, !of_defaults), start)) {
                return point;
            }
        }
        return sample(domain_, mark_);
    }

private:
    struct Place {
        Units units;
        Observation::Outcome outcome;
    };

    /// Trial 0 takes whatever defaults there are. With none, an enqueued point takes its place.
    [[nodiscard]] bool runs_defaults(std::size_t number) const {
        return number == 0 && (spec_.enqueue.empty() || !defaults_of(spec_.space).values.empty());
    }

    [[nodiscard]] bool learns() const {
        return sampler_ == Sampler::gp || sampler_ == Sampler::tpe;
    }

    [[nodiscard]] Sightings sightings() const {
        std::vector<Units> places;
        std::ranges::transform(places_, std::back_inserter(places), &Place::units);
        return sightings_of(domain_, history_, std::move(places));
    }

    std::optional<Point> learn(const Domain& domain, const Picker& picker, Random& random) const {
        const Sightings own = sightings();
        std::optional<Point> point = picker.first(earlier_winners(domain, earlier_, own));
        if (sampler_ == Sampler::tpe) {
            return point ? point : picker.first(tpe_candidates(domain, own, random));
        }
        point = point ? point
                      : picker.first(gp_candidates(domain, own, tried_.crowding, earlier_, random));
        return point ? point : picker.first(design_candidates(domain, own, random));
    }

    std::optional<Point> sample(const Domain& domain, GridMark& mark) {
        const auto number = static_cast<std::uint32_t>(size());
        const Picker picker(domain, tried_, mark);
        Random random(seed_, number);
        std::optional<Point> point = learns() ? learn(domain, picker, random) : std::nullopt;
        if (sampler_ == Sampler::grid) {
            point = picker.next_on_grid();
            return point ? point : picker.at_random(random);
        }
        if (!point && sampler_ != Sampler::random) {
            if (!sobol_) {
                sobol_.emplace(domain.size(), seed_);
            }
            Units units = sobol_->point(number);
            domain.settle(units, random);
            point = picker.first({units});
        }
        point = point ? point : picker.at_random(random);
        return point ? point : picker.next_on_grid();
    }

    Spec spec_;
    std::int64_t seed_;
    Sampler sampler_;
    Domain domain_;
    std::vector<History> earlier_histories_;
    /// Each best first.
    std::vector<Sightings> earlier_;
    /// The entries of `enqueue` that are still to be tried.
    std::vector<Point> wishes_;
    std::vector<Place> places_;
    /// Empty unless the sampler learns.
    History history_;
    Tried tried_;
    GridMark mark_;
    std::optional<Sobol> sobol_;
};

Searcher::Searcher(const Spec& spec, std::int64_t seed, std::vector<History> earlier)
    : memory_(std::make_unique<Memory>(spec, seed, std::move(earlier))) {}

Searcher::Searcher(Searcher&& other) noexcept = default;
Searcher& Searcher::operator=(Searcher&& other) noexcept = default;
Searcher::~Searcher() = default;

std::size_t Searcher::size() const {
    return memory_->size();
}

void Searcher::set(std::size_t number, Observation seen) {
    memory_->set(number, std::move(seen));
}

std::optional<Point> Searcher::next() {
    return memory_->next();
}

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
    const Domain domain(spec, held, insist);
    const Tried none{{}, Crowding(domain)};
    GridMark start;
    const Picker picker(domain, none, start);
    Random random(0, 0);
    const auto point = picker.at_random(random);
    return point ? point : picker.next_on_grid();
}

std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier) {
    Searcher searcher(spec, seed, earlier);
    for (const Observation& seen : history) {
        searcher.set(searcher.size(), seen);
    }
    return searcher.next();
}

} // namespace ztune
