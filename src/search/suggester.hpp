#pragma once

#include "search/samplers/sampler.hpp"

namespace ztune {

/// Suggests a point for each trial of a study. It runs the defaults and `enqueue` first, then asks
/// the spec's `Sampler`, and falls back on simpler strategies if the sampler finds nothing. A
/// suggestion is always feasible, and never repeats an earlier point.
///
/// A suggestion depends only on the spec, the seed and the history. Its cost does not grow with the
/// history unless the sampler is adaptive. A suggester shares no data with other objects, so any
/// one thread at a time may use it.
class Suggester : NonCopyable {
public:
    /// `warm_start` holds the trials of other studies to learn from.
    Suggester(Spec spec, std::int64_t seed, std::vector<History> warm_start = {});

    [[nodiscard]] std::size_t trial_count() const { return entries_.size(); }
    /// Adds a trial if `number` is `trial_count()`. Otherwise it updates that trial, except for its
    /// point.
    void tell(std::size_t number, Observation observation);
    /// Returns the next trial's point, or nothing if no new feasible point was found. The answer
    /// stays the same until `tell` is called.
    std::optional<Point> ask();

private:
    struct TrialEntry {
        UnitVector units;
        Outcome outcome;
    };

    [[nodiscard]] bool runs_defaults(std::size_t number) const;
    std::optional<Point> sample(const EncodedSpace& space, GridCursor& cursor);

    Spec spec_;
    std::int64_t seed_;
    bool adaptive_ = sampler_info(spec_).adaptive;
    std::unique_ptr<Sampler> sampler_ = sampler_info(spec_).make();
    /// Stands in for an adaptive sampler that has no point to offer.
    std::unique_ptr<Sampler> sobol_ = make_sobol_sampler();
    EncodedSpace space_{spec_};
    std::vector<History> warm_histories_;
    /// The finished trials of each of `warm_histories_`, best first.
    std::vector<EncodedTrials> warm_start_;
    /// The entries of `enqueue` that have not been tried yet.
    std::vector<Point> enqueued_;
    std::vector<TrialEntry> entries_;
    /// Empty unless the sampler is adaptive.
    History history_;
    TriedPoints tried_{{}, ProximityIndex(space_)};
    GridCursor cursor_;
};

/// Returns the point that a `Suggester` would suggest after this history.
std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& warm_start = {});

/// Returns the default value of each parameter that has one.
Point default_point(const SearchSpace& space);

} // namespace ztune
