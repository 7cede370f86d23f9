#pragma once

#include "search/domain.hpp"

#include <functional>

namespace ztune {

/// Finds legal points, however small their share of the space. It has a limited number of tries
/// in all, so that one suggestion's time is bounded.
class LegalFinder {
public:
    /// Both must outlive this.
    LegalFinder(const Domain& domain, Random& random, std::int64_t tries)
        : domain_(&domain), random_(&random), tries_(tries) {}

    /// Settles the units, and moves them to a legal point nearby if it can.
    bool mend(Units& units);
    /// Uniform among the legal points if one of `draws` is legal; else the last is mended.
    std::optional<Units> draw(int draws = 20);
    /// At most `count` of those.
    std::vector<Units> draw_many(std::size_t count);

    [[nodiscard]] bool is_spent() const { return tries_ <= 0; }

private:
    const Domain* domain_;
    Random* random_;
    std::int64_t tries_;
    /// The constraint that last ruled a point out, and so is likely to rule out the next.
    std::size_t suspect_ = 0;
};

/// A try evaluates every constraint, so past 100 of them a search for candidates gets fewer than
/// its usual `tries`, and takes no longer.
std::int64_t affordable_tries(const Domain& domain, std::int64_t tries);

/// How far a walk of the grid has come.
struct GridMark {
    /// Of each parameter's value, parents first; empty at the start.
    std::vector<std::uint64_t> indices;
    std::int64_t steps = 0;
};

/// The first legal point that is `wanted`, in the order of a grid whose last parameter changes
/// fastest. It gives up `steps` from the grid's start, and passes over points that have a float
/// with no step. It begins at `mark`, before which nothing may be wanted, and moves that on.
std::optional<Point> first_on_grid(const Domain& domain, std::int64_t steps,
                                   const std::function<bool(const Point&)>& wanted,
                                   GridMark* mark = nullptr);

} // namespace ztune
