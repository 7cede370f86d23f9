#include "search/feasible.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

/// Walks the grid depth first, and backtracks as soon as a constraint is violated.
class GridWalk {
public:
    GridWalk(const EncodedSpace& space, std::int64_t steps, GridCursor& cursor)
        : space_(&space), order_(dependency_order(space.spec().space)), checks_(order_.size()),
          max_steps_(steps), cursor_(&cursor), position_(cursor),
          resuming_(!cursor.indices.empty()) {
        position_.indices.resize(order_.size());
        for (const Constraint& constraint : space.spec().constraints) {
            std::size_t last = order_.size() - 1;
            while (last > 0 && !has(constraint.condition.names(), parameter(last).name)) {
                --last;
            }
            checks_[last].push_back(&constraint.condition);
        }
    }

    std::optional<Point> search_from(std::size_t depth,
                                     const std::function<bool(const Point&)>& wanted) {
        if (depth == order_.size()) {
            resuming_ = false;
            *cursor_ = position_;
            return wanted(point_) && space_->allows(point_) ? std::optional(in_spec_order())
                                                            : std::nullopt;
        }
        const Parameter& next = parameter(depth);
        if (!next.is_active_in(point_)) {
            return constraints_hold(depth) ? search_from(depth + 1, wanted) : std::nullopt;
        }
        const Value* const fixed = space_->fixed_values().find(next.name);
        const std::uint64_t count = fixed != nullptr ? 1 : next.size().value_or(0);
        std::optional<Point> found;
        std::uint64_t& index = position_.indices[depth];
        for (index = resuming_ ? index : 0;
             index < count && !found && (resuming_ || ++position_.steps < max_steps_); ++index) {
            point_.values.emplace_back(next.name, fixed != nullptr ? *fixed : next.at(index));
            found = constraints_hold(depth) ? search_from(depth + 1, wanted) : std::nullopt;
            point_.values.pop_back();
        }
        return found;
    }

private:
    [[nodiscard]] const Parameter& parameter(std::size_t depth) const {
        return space_->spec().space[order_[depth]];
    }

    [[nodiscard]] bool constraints_hold(std::size_t depth) const {
        try {
            return std::ranges::all_of(checks_[depth], [&](const Expression* condition) {
                const auto value = condition->evaluate_if_present(point_);
                return !value || value->truthy();
            });
        } catch (const Error&) {
            return false;
        }
    }

    [[nodiscard]] Point in_spec_order() const {
        Point point;
        for (const Parameter& one : space_->spec().space) {
            if (const Value* const value = point_.find(one.name)) {
                point.values.emplace_back(one.name, *value);
            }
        }
        return point;
    }

    const EncodedSpace* space_;
    std::vector<std::size_t> order_;
    /// For each depth, the constraints whose last parameter is at that depth.
    std::vector<std::vector<const Expression*>> checks_;
    std::int64_t max_steps_;
    GridCursor* cursor_;
    GridCursor position_;
    /// True while the walk descends to the cursor. An earlier walk has already counted these steps.
    bool resuming_;
    Point point_;
};

} // namespace

bool FeasibleFinder::repair(UnitVector& units) {
    constexpr int patience = 100;
    constexpr double shortest_reach = 1e-3;
    space_->normalize(units, *random_);
    std::vector<std::size_t> culprits;
    double violation = space_->violation(units, &culprits);
    for (int idle = 0; violation > 0 && idle < patience && --tries_left_ > 0; ++idle) {
        std::erase_if(culprits, [&](std::size_t i) {
            return space_->axes()[i].fixed || std::isnan(units[i]);
        });
        if (culprits.empty()) {
            return false;
        }
        UnitVector next = units;
        for (std::size_t moves = 1 + random_->below(2); moves > 0; --moves) {
            const std::size_t i = culprits[random_->below(culprits.size())];
            const double reach = std::pow(shortest_reach, std::pow(random_->uniform(), 2));
            next[i] = space_->perturb(i, next[i], reach / 2, *random_);
        }
        space_->normalize(next, *random_);
        std::vector<std::size_t> blamed;
        if (const double left = space_->violation_up_to(violation, next, last_violated_, &blamed);
            left <= violation) {
            idle = left < violation ? 0 : idle;
            violation = left;
            units = std::move(next);
            culprits = std::move(blamed);
        }
    }
    return violation == 0;
}

std::optional<UnitVector> FeasibleFinder::sample(int draws) {
    UnitVector units = space_->sample(*random_);
    while (space_->violation_up_to(0, units, last_violated_) > 0) {
        if (--tries_left_ <= 0 || --draws <= 0) {
            return repair(units) ? std::optional(units) : std::nullopt;
        }
        units = space_->sample(*random_);
    }
    return units;
}

std::vector<UnitVector> FeasibleFinder::sample_many(std::size_t count) {
    std::vector<UnitVector> drawn;
    while (drawn.size() < count && !is_exhausted()) {
        if (auto units = sample()) {
            drawn.push_back(std::move(*units));
        }
    }
    return drawn;
}

std::optional<Point> repaired_point(const EncodedSpace& space, UnitVector units) {
    constexpr std::int64_t tries = 1000;
    // This runs for each choice of a spec, and copying an engine is much faster than seeding one.
    static const Random seeded(0, 0);
    Random random = seeded;
    return FeasibleFinder(space, random, tries).repair(units) ? std::optional(space.decode(units))
                                                              : std::nullopt;
}

std::int64_t scaled_tries(const EncodedSpace& space, std::int64_t tries) {
    constexpr std::int64_t few = 100;
    return tries * few / std::max<std::int64_t>(few, std::ssize(space.spec().constraints));
}

std::optional<Point> first_on_grid(const EncodedSpace& space, std::int64_t steps,
                                   const std::function<bool(const Point&)>& wanted,
                                   GridCursor* cursor) {
    GridCursor start;
    return GridWalk(space, steps, cursor != nullptr ? *cursor : start).search_from(0, wanted);
}

} // namespace ztune
