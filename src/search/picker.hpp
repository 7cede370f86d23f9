#pragma once

#include "search/evidence.hpp"
#include "search/legal.hpp"

#include <unordered_set>

namespace ztune {

/// Where trials have been.
struct Tried {
    std::unordered_set<std::string> keys;
    Crowding crowding;
};

/// Takes the first of some candidates that would not waste a trial.
class Picker {
public:
    /// Bounds the search for a point that is legal and new, at a few seconds.
    static constexpr std::int64_t random_tries = 50'000;

    /// All must outlive this. `mark` is from the walks of this domain's grid so far.
    Picker(const Domain& domain, const Tried& tried, GridMark& mark)
        : domain_(&domain), tried_(&tried), mark_(&mark) {}

    [[nodiscard]] std::optional<Point> first(const std::vector<Units>& candidates,
                                             bool even_if_close = false) const;
    [[nodiscard]] std::optional<Point> at_random(Random& random) const;
    [[nodiscard]] std::optional<Point> next_on_grid() const;

private:
    [[nodiscard]] bool is_new(const Point& point) const {
        return !tried_->keys.contains(point.key());
    }

    const Domain* domain_;
    const Tried* tried_;
    GridMark* mark_;
};

} // namespace ztune
