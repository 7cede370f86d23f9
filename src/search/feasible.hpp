#pragma once

#include "search/encoded_space.hpp"

#include <functional>

namespace ztune {

/// Finds legal points, however small their share of the space. It has a limited number of tries
/// in all, so that one suggestion's time is bounded.
class FeasibleFinder {
public:
    /// Both must outlive this.
    FeasibleFinder(const EncodedSpace& space, Random& random, std::int64_t tries)
        : space_(&space), random_(&random), tries_left_(tries) {}

    /// Settles the units, and moves them to a legal point nearby if it can.
    bool repair(UnitVector& units);
    /// Uniform among the legal points if one of `draws` is legal; else the last is mended.
    std::optional<UnitVector> sample(int draws = 20);
    /// At most `count` of those.
    std::vector<UnitVector> sample_many(std::size_t count);

    [[nodiscard]] bool is_exhausted() const { return tries_left_ <= 0; }

private:
    const EncodedSpace* space_;
    Random* random_;
    std::int64_t tries_left_;
    /// The constraint that last ruled a point out, and so is likely to rule out the next.
    std::size_t last_violated_ = 0;
};

/// Returns a feasible point near `units`, if a short search finds one.
std::optional<Point> repaired_point(const EncodedSpace& space, UnitVector units);

/// A try evaluates every constraint, so past 100 of them a search for candidates gets fewer than
/// its usual `tries`, and takes no longer.
std::int64_t scaled_tries(const EncodedSpace& space, std::int64_t tries);

/// How far a walk of the grid has come.
struct GridCursor {
    /// Of each parameter's value, parents first; empty at the start.
    std::vector<std::uint64_t> indices;
    std::int64_t steps = 0;
};

/// The first legal point that is `wanted`, in the order of a grid whose last parameter changes
/// fastest. It gives up `steps` from the grid's start, and passes over points that have a float
/// with no step. It begins at `mark`, before which nothing may be wanted, and moves that on.
std::optional<Point> first_on_grid(const EncodedSpace& space, std::int64_t steps,
                                   const std::function<bool(const Point&)>& wanted,
                                   GridCursor* cursor = nullptr);

} // namespace ztune
