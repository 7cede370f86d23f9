#include "search/legal.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

/// Fills in one parameter after another, and turns back as soon as a constraint is broken.
class GridWalk {
public:
    GridWalk(const Domain& domain, std::int64_t steps, GridMark& mark)
        : domain_(&domain), order_(parents_first(domain.spec().space)), checks_(order_.size()),
          most_steps_(steps), mark_(&mark), here_(mark), returning_(!mark.indices.empty()) {
        here_.indices.resize(order_.size());
        for (const Constraint& constraint : domain.spec().constraints) {
            std::size_t last = order_.size() - 1;
            while (last > 0 && !has(constraint.condition.names(), parameter(last).name)) {
                --last;
            }
            checks_[last].push_back(&constraint.condition);
        }
    }

    std::optional<Point> from(std::size_t depth, const std::function<bool(const Point&)>& wanted) {
        if (depth == order_.size()) {
            returning_ = false;
            *mark_ = here_;
            return wanted(point_) && domain_->allows(point_) ? std::optional(in_order())
                                                             : std::nullopt;
        }
        const Parameter& next = parameter(depth);
        if (!next.belongs_in(point_)) {
            return holds(depth) ? from(depth + 1, wanted) : std::nullopt;
        }
        const Value* const held = domain_->held().find(next.name);
        const std::uint64_t count = held != nullptr ? 1 : next.size().value_or(0);
        std::optional<Point> found;
        std::uint64_t& index = here_.indices[depth];
        for (index = returning_ ? index : 0;
             index < count && !found && (returning_ || ++here_.steps < most_steps_); ++index) {
            point_.values.emplace_back(next.name, held != nullptr ? *held : next.at(index));
            found = holds(depth) ? from(depth + 1, wanted) : std::nullopt;
            point_.values.pop_back();
        }
        return found;
    }

private:
    [[nodiscard]] const Parameter& parameter(std::size_t depth) const {
        return domain_->spec().space[order_[depth]];
    }

    [[nodiscard]] bool holds(std::size_t depth) const {
        try {
            return std::ranges::all_of(checks_[depth], [&](const Expression* condition) {
                const auto value = condition->evaluate_if_present(point_);
                return !value || value->truthy();
            });
        } catch (const Error&) {
            return false;
        }
    }

    [[nodiscard]] Point in_order() const {
        Point point;
        for (const Parameter& one : domain_->spec().space) {
            if (const Value* const value = point_.find(one.name)) {
                point.values.emplace_back(one.name, *value);
            }
        }
        return point;
    }

    const Domain* domain_;
    std::vector<std::size_t> order_;
    /// The constraints whose last parameter is the one at that depth.
    std::vector<std::vector<const Expression*>> checks_;
    std::int64_t most_steps_;
    GridMark* mark_;
    GridMark here_;
    /// It is on its way down to the mark, by steps that have been counted.
    bool returning_;
    Point point_;
};

} // namespace

bool LegalFinder::mend(Units& units) {
    constexpr int patience = 100;
    constexpr double shortest_reach = 1e-3;
    domain_->settle(units, *random_);
    std::vector<std::size_t> culprits;
    double shortfall = domain_->shortfall(units, &culprits);
    for (int idle = 0; shortfall > 0 && idle < patience && --tries_ > 0; ++idle) {
        std::erase_if(culprits, [&](std::size_t i) {
            return domain_->axes()[i].held || std::isnan(units[i]);
        });
        if (culprits.empty()) {
            return false;
        }
        Units next = units;
        for (std::size_t moves = 1 + random_->below(2); moves > 0; --moves) {
            const std::size_t i = culprits[random_->below(culprits.size())];
            const double reach = std::pow(shortest_reach, std::pow(random_->uniform(), 2));
            next[i] = domain_->moved(i, next[i], reach / 2, *random_);
        }
        domain_->settle(next, *random_);
        std::vector<std::size_t> blamed;
        if (const double left = domain_->shortfall_up_to(shortfall, next, suspect_, &blamed);
            left <= shortfall) {
            idle = left < shortfall ? 0 : idle;
            shortfall = left;
            units = std::move(next);
            culprits = std::move(blamed);
        }
    }
    return shortfall == 0;
}

std::optional<Units> LegalFinder::draw(int draws) {
    Units units = domain_->draw(*random_);
    while (domain_->shortfall_up_to(0, units, suspect_) > 0) {
        if (--tries_ <= 0 || --draws <= 0) {
            return mend(units) ? std::optional(units) : std::nullopt;
        }
        units = domain_->draw(*random_);
    }
    return units;
}

std::vector<Units> LegalFinder::draw_many(std::size_t count) {
    std::vector<Units> drawn;
    while (drawn.size() < count && !is_spent()) {
        if (auto units = draw()) {
            drawn.push_back(std::move(*units));
        }
    }
    return drawn;
}

std::int64_t affordable_tries(const Domain& domain, std::int64_t tries) {
    constexpr std::int64_t few = 100;
    return tries * few / std::max<std::int64_t>(few, std::ssize(domain.spec().constraints));
}

std::optional<Point> first_on_grid(const Domain& domain, std::int64_t steps,
                                   const std::function<bool(const Point&)>& wanted,
                                   GridMark* mark) {
    GridMark start;
    return GridWalk(domain, steps, mark != nullptr ? *mark : start).from(0, wanted);
}

} // namespace ztune
