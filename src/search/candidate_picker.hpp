#pragma once

#include "search/encoded_trial.hpp"
#include "search/feasible.hpp"

#include <unordered_set>

namespace ztune {

/// The points of all trials so far.
struct TriedPoints {
    std::unordered_set<std::string> keys;
    ProximityIndex proximity;
};

/// Candidates by a score, where lower is better.
using RankedCandidates = std::multimap<double, UnitVector>;

/// Picks a point that is feasible, has not been tried, and is not too close to another trial. One
/// picker serves one suggestion.
class CandidatePicker {
public:
    /// Limits the random search for a new feasible point to a few seconds.
    static constexpr std::int64_t random_tries = 50'000;

    /// The arguments must outlive the picker. `cursor` is where earlier walks of this space's grid
    /// stopped.
    CandidatePicker(const EncodedSpace& space, const TriedPoints& tried, GridCursor& cursor)
        : space_(&space), tried_(&tried), cursor_(&cursor) {}

    [[nodiscard]] std::optional<Point> first_untried(const std::vector<UnitVector>& candidates,
                                                     bool even_if_close = false) const;
    [[nodiscard]] std::optional<Point> best_untried(const RankedCandidates& candidates) const;
    /// These two searches can take seconds, so each runs only once and returns nothing afterwards.
    std::optional<Point> pick_random(Random& random);
    std::optional<Point> next_on_grid();

    [[nodiscard]] const ProximityIndex& proximity() const { return tried_->proximity; }

private:
    [[nodiscard]] bool is_new(const Point& point) const {
        return !tried_->keys.contains(point.key());
    }

    const EncodedSpace* space_;
    const TriedPoints* tried_;
    GridCursor* cursor_;
    bool searched_randomly_ = false;
    bool searched_grid_ = false;
};

} // namespace ztune
