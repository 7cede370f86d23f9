#include "search/suggester.hpp"

namespace ztune {
namespace {

/// Returns the best point of each earlier study, moved into this study's space. At the start of a
/// study it adds further good points that are not close to any trial.
std::vector<UnitVector> warm_start_candidates(const EncodedSpace& space,
                                              const std::vector<EncodedTrials>& warm_start,
                                              const EncodedTrials& trials) {
    constexpr double min_distance = 0.15;
    const std::size_t max_rank = trials.size() < warm_start.size() + 2 ? 20 : 1;
    std::vector<UnitVector> winners;
    // The fixed seed repairs a point in the same way every time, so that it is tried only once.
    Random random(0, 0);
    FeasibleFinder finder(space, random, CandidatePicker::random_tries / 5);
    for (std::size_t rank = 0; rank < max_rank; ++rank) {
        for (const EncodedTrials& study : warm_start) {
            if (rank >= study.size() || !study[rank].is(Outcome::complete)) {
                continue;
            }
            UnitVector units = study[rank].units;
            const auto is_near = [&](const EncodedTrial& one) {
                return rank > 0 &&
                       squared_distance(space, units, one.units) < min_distance * min_distance;
            };
            if (finder.repair(units) && std::ranges::none_of(trials, is_near)) {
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

/// Removes the entries of `enqueue` that a trial covers. Any trial covers the entries that equal
/// its point. A trial other than the baseline also covers one partial entry that it matches.
void remove_enqueued(std::vector<Point>& enqueued, bool is_baseline, const Point& point) {
    const auto covered = std::ranges::find_if(
        enqueued, [&](const Point& entry) { return contains_values(point, entry); });
    if (!is_baseline && covered != enqueued.end()) {
        enqueued.erase(covered);
    }
    std::erase_if(enqueued, [&](const Point& entry) { return contains_values(entry, point); });
}

} // namespace

Suggester::Suggester(Spec spec, std::int64_t seed, std::vector<History> warm_start)
    : spec_(std::move(spec)), seed_(seed), warm_histories_(std::move(warm_start)) {
    std::ranges::transform(spec_.enqueue, std::back_inserter(enqueued_), &EnqueuedPoint::point);
    for (const History& history : warm_histories_) {
        std::vector<UnitVector> points;
        for (const Observation& observation : history) {
            points.push_back(space_.encode(observation.point));
        }
        if (EncodedTrials ranked = rank_finished(encode_trials(space_, history, std::move(points)));
            !ranked.empty()) {
            warm_start_.push_back(std::move(ranked));
        }
    }
}

void Suggester::tell(std::size_t number, Observation observation) {
    if (number == trial_count()) {
        entries_.push_back({space_.encode(observation.point), Outcome::unknown});
        tried_.keys.insert(observation.point.key());
        remove_enqueued(enqueued_, runs_defaults(number), observation.point);
    }
    TrialEntry& entry = entries_.at(number);
    tried_.proximity.remove(entry.units, entry.outcome);
    entry.outcome = observation.outcome;
    tried_.proximity.add(entry.units, entry.outcome);
    if (adaptive_ && number == history_.size()) {
        history_.push_back(std::move(observation));
    } else if (adaptive_) {
        observation.point = std::move(history_[number].point);
        history_[number] = std::move(observation);
    }
}

std::optional<Point> Suggester::ask() {
    const bool is_baseline = runs_defaults(trial_count());
    const std::vector<Point> defaults{is_baseline ? default_point(spec_.space) : Point()};
    for (const Point& fixed : is_baseline ? defaults : enqueued_) {
        GridCursor start;
        if (auto point = sample(EncodedSpace(spec_, fixed, !is_baseline), start)) {
            return point;
        }
    }
    return sample(space_, cursor_);
}

// Trial 0 runs the defaults. If there are none, an enqueued point runs instead.
bool Suggester::runs_defaults(std::size_t number) const {
    return number == 0 && (spec_.enqueue.empty() || !default_point(spec_.space).values.empty());
}

std::optional<Point> Suggester::sample(const EncodedSpace& space, GridCursor& cursor) {
    const auto number = static_cast<std::uint32_t>(trial_count());
    CandidatePicker picker(space, tried_, cursor);
    Random random(seed_, number);
    SampleRequest request{&space, &picker, &random, seed_, number, {}, &warm_start_};
    std::optional<Point> point;
    if (adaptive_) {
        std::vector<UnitVector> points;
        std::ranges::transform(entries_, std::back_inserter(points), &TrialEntry::units);
        request.trials = encode_trials(space_, history_, std::move(points));
        point = picker.first_untried(warm_start_candidates(space, warm_start_, request.trials));
    }
    point = point ? point : sampler_->sample(request);
    point = point || !adaptive_ ? point : sobol_->sample(request);
    point = point ? point : picker.pick_random(random);
    return point ? point : picker.next_on_grid();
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

std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& warm_start) {
    Suggester suggester(spec, seed, warm_start);
    for (const Observation& observation : history) {
        suggester.tell(suggester.trial_count(), observation);
    }
    return suggester.ask();
}

} // namespace ztune
