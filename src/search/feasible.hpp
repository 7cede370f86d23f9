#pragma once

#include "search/encoded_space.hpp"

#include <functional>

namespace ztune {

/// Finds feasible points, even if they are a tiny part of the space. All calls share one budget of
/// tries, which bounds the time of a suggestion.
class FeasibleFinder {
public:
    /// The space and the generator must outlive the finder.
    FeasibleFinder(const EncodedSpace& space, Random& random, std::int64_t tries)
        : space_(&space), random_(&random), tries_left_(tries) {}

    /// Normalizes the point and moves it to a feasible point nearby. Returns false if it finds
    /// none.
    bool repair(UnitVector& units);
    /// Returns the first feasible one of `draws` uniform random points. If none is feasible, it
    /// tries to repair the last one.
    std::optional<UnitVector> sample(int draws = 20);
    /// Returns up to `count` results of `sample`.
    std::vector<UnitVector> sample_many(std::size_t count);

    [[nodiscard]] bool is_exhausted() const { return tries_left_ <= 0; }

private:
    const EncodedSpace* space_;
    Random* random_;
    std::int64_t tries_left_;
    /// The constraint that rejected the last point, and is therefore likely to reject the next.
    std::size_t last_violated_ = 0;
};

/// Returns a feasible point near `units`, if a short search finds one.
std::optional<Point> repaired_point(const EncodedSpace& space, UnitVector units);

/// Reduces `tries` for a spec with more than 100 constraints. Every try evaluates all constraints,
/// so this keeps the time of a search constant.
std::int64_t scaled_tries(const EncodedSpace& space, std::int64_t tries);

/// How far a walk of the grid has come.
struct GridCursor {
    /// The index of each parameter's value, parents first. It is empty at the start.
    std::vector<std::uint64_t> indices;
    std::int64_t steps = 0;
};

/// Returns the first feasible point that is `wanted`, in grid order, where the last parameter
/// changes fastest. It skips points that have a float with no step, and gives up `steps` steps
/// after the grid's start. The walk resumes at `cursor` and advances it, so no point before the
/// cursor may be wanted.
std::optional<Point> first_on_grid(const EncodedSpace& space, std::int64_t steps,
                                   const std::function<bool(const Point&)>& wanted,
                                   GridCursor* cursor = nullptr);

} // namespace ztune
