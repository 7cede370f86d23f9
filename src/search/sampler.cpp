#include "search/sampler.hpp"

#include "search/candidate_picker.hpp"
#include "search/gp/gp_sampler.hpp"
#include "search/initial_design.hpp"
#include "search/sobol.hpp"
#include "search/tpe.hpp"

namespace ztune {
namespace {

/// Past this, a Gaussian process has too many length scales to learn.
constexpr std::size_t max_gp_axes = 60;

SamplerKind resolve_sampler_kind(const Spec& spec) {
    if (spec.sampler != SamplerKind::automatic) {
        return spec.sampler;
    }
    return spec.space.size() <= max_gp_axes ? SamplerKind::gp : SamplerKind::tpe;
}

/// The best point of each earlier study, moved into this study's space, and at a study's start
/// further good ones that differ from them.
std::vector<UnitVector> warm_start_candidates(const EncodedSpace& domain,
                                              const std::vector<EncodedTrials>& earlier,
                                              const EncodedTrials& own) {
    constexpr double apart = 0.15;
    const std::size_t most = own.size() < earlier.size() + 2 ? 20 : 1;
    std::vector<UnitVector> winners;
    // Each is moved to the same point every time, so it is tried only once.
    Random random(0, 0);
    FeasibleFinder finder(domain, random, CandidatePicker::random_tries / 5);
    for (std::size_t rank = 0; rank < most; ++rank) {
        for (const EncodedTrials& study : earlier) {
            if (rank >= study.size() || !study[rank].is(Observation::Outcome::complete)) {
                continue;
            }
            UnitVector units = study[rank].units;
            const auto is_near = [&](const EncodedTrial& one) {
                return rank > 0 && squared_distance(domain, units, one.units) < apart * apart;
            };
            if (finder.repair(units) && std::ranges::none_of(own, is_near)) {
                winners.push_back(std::move(units));
            }
        }
    }
    return winners;
}

bool contains_values(const Point& whole, const Point& part) {
    return std::ranges::all_of(part.values,
                               [&](const auto& entry) { return has(whole.values, entry); });
}

/// Takes a trial's point off the entries of `enqueue` that are still to be tried. A trial that does
/// not run the defaults answers one partial entry, and any trial answers those that are its whole
/// point.
void remove_enqueued(std::vector<Point>& open, bool of_defaults, const Point& point) {
    const auto answered =
        std::ranges::find_if(open, [&](const Point& wish) { return contains_values(point, wish); });
    if (!of_defaults && answered != open.end()) {
        open.erase(answered);
    }
    std::erase_if(open, [&](const Point& wish) { return contains_values(wish, point); });
}

} // namespace

/// Its parts point to each other, so it stays where it is made.
class Sampler::Impl {
public:
    Impl(Spec spec, std::int64_t seed, std::vector<History> earlier)
        : spec_(std::move(spec)), seed_(seed), kind_(resolve_sampler_kind(spec_)), space_(spec_),
          warm_histories_(std::move(earlier)), tried_{{}, ProximityIndex(space_)} {
        std::ranges::transform(spec_.enqueue, std::back_inserter(enqueued_), &EnqueuedPoint::point);
        for (const History& history : warm_histories_) {
            std::vector<UnitVector> places;
            for (const Observation& seen : history) {
                places.push_back(space_.encode(seen.point));
            }
            if (EncodedTrials ranked =
                    rank_finished(encode_trials(space_, history, std::move(places)));
                !ranked.empty()) {
                warm_start_.push_back(std::move(ranked));
            }
        }
    }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }

    void tell(std::size_t number, Observation seen) {
        if (number == size()) {
            entries_.push_back({space_.encode(seen.point), Observation::Outcome::unknown});
            tried_.keys.insert(seen.point.key());
            remove_enqueued(enqueued_, runs_defaults(number), seen.point);
        }
        TrialEntry& place = entries_.at(number);
        tried_.proximity.remove(place.units, place.outcome);
        place.outcome = seen.outcome;
        tried_.proximity.add(place.units, place.outcome);
        if (is_adaptive() && number == history_.size()) {
            history_.push_back(std::move(seen));
        } else if (is_adaptive()) {
            seen.point = std::move(history_[number].point);
            history_[number] = std::move(seen);
        }
    }

    std::optional<Point> ask() {
        const bool of_defaults = runs_defaults(size());
        const std::vector<Point> defaults{of_defaults ? default_point(spec_.space) : Point()};
        for (const Point& wish : of_defaults ? defaults : enqueued_) {
            GridCursor start;
            if (auto point = sample(EncodedSpace(spec_, wish, !of_defaults), start)) {
                return point;
            }
        }
        return sample(space_, cursor_);
    }

private:
    struct TrialEntry {
        UnitVector units;
        Observation::Outcome outcome;
    };

    /// Trial 0 takes whatever defaults there are. With none, an enqueued point takes its place.
    [[nodiscard]] bool runs_defaults(std::size_t number) const {
        return number == 0 && (spec_.enqueue.empty() || !default_point(spec_.space).values.empty());
    }

    [[nodiscard]] bool is_adaptive() const {
        return kind_ == SamplerKind::gp || kind_ == SamplerKind::tpe;
    }

    [[nodiscard]] EncodedTrials encoded_trials() const {
        std::vector<UnitVector> places;
        std::ranges::transform(entries_, std::back_inserter(places), &TrialEntry::units);
        return encode_trials(space_, history_, std::move(places));
    }

    std::optional<Point> sample_from_model(const EncodedSpace& domain,
                                           const CandidatePicker& picker, Random& random) const {
        const EncodedTrials own = encoded_trials();
        std::optional<Point> point =
            picker.first_untried(warm_start_candidates(domain, warm_start_, own));
        if (kind_ == SamplerKind::tpe) {
            return point ? point : picker.first_untried(tpe_candidates(domain, own, random));
        }
        point = point ? point
                      : picker.first_untried(
                            gp_candidates(domain, own, tried_.proximity, warm_start_, random));
        return point ? point : picker.first_untried(design_candidates(domain, own, random));
    }

    std::optional<Point> sample(const EncodedSpace& domain, GridCursor& mark) {
        const auto number = static_cast<std::uint32_t>(size());
        const CandidatePicker picker(domain, tried_, mark);
        Random random(seed_, number);
        std::optional<Point> point =
            is_adaptive() ? sample_from_model(domain, picker, random) : std::nullopt;
        if (kind_ == SamplerKind::grid) {
            point = picker.next_on_grid();
            return point ? point : picker.pick_random(random);
        }
        if (!point && kind_ != SamplerKind::random) {
            if (!sobol_) {
                sobol_.emplace(domain.size(), seed_);
            }
            UnitVector units = sobol_->point(number);
            domain.normalize(units, random);
            point = picker.first_untried({units});
        }
        point = point ? point : picker.pick_random(random);
        return point ? point : picker.next_on_grid();
    }

    Spec spec_;
    std::int64_t seed_;
    SamplerKind kind_;
    EncodedSpace space_;
    std::vector<History> warm_histories_;
    /// Each best first.
    std::vector<EncodedTrials> warm_start_;
    /// The entries of `enqueue` that are still to be tried.
    std::vector<Point> enqueued_;
    std::vector<TrialEntry> entries_;
    /// Empty unless the sampler learns.
    History history_;
    TriedPoints tried_;
    GridCursor cursor_;
    std::optional<SobolSequence> sobol_;
};

Sampler::Sampler(const Spec& spec, std::int64_t seed, std::vector<History> earlier)
    : impl_(std::make_unique<Impl>(spec, seed, std::move(earlier))) {}

Sampler::Sampler(Sampler&& other) noexcept = default;
Sampler& Sampler::operator=(Sampler&& other) noexcept = default;
Sampler::~Sampler() = default;

std::size_t Sampler::size() const {
    return impl_->size();
}

void Sampler::tell(std::size_t number, Observation seen) {
    impl_->tell(number, std::move(seen));
}

std::optional<Point> Sampler::ask() {
    return impl_->ask();
}

Point default_point(const SearchSpace& space) {
    Point point;
    for (const Parameter& parameter : space) {
        if (parameter.default_value) {
            point.values.emplace_back(parameter.name, *parameter.default_value);
        }
    }
    return point;
}

std::optional<Point> find_feasible_point(const Spec& spec, const Point& held, bool insist) {
    const EncodedSpace domain(spec, held, insist);
    const TriedPoints none{{}, ProximityIndex(domain)};
    GridCursor start;
    const CandidatePicker picker(domain, none, start);
    Random random(0, 0);
    const auto point = picker.pick_random(random);
    return point ? point : picker.next_on_grid();
}

std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier) {
    Sampler searcher(spec, seed, earlier);
    for (const Observation& seen : history) {
        searcher.tell(searcher.size(), seen);
    }
    return searcher.ask();
}

} // namespace ztune
