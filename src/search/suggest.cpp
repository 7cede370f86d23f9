#include "search/suggest.hpp"

#include "search/sobol.hpp"
#include "search/tpe.hpp"

#include <unordered_set>

namespace ztune {
namespace {

constexpr int random_attempts = 200;

Point from_units(const Space& space, const Units& units) {
    Point point;
    for (std::size_t i = 0; i < space.size(); ++i) {
        point.values.emplace_back(space[i].name, space[i].from_unit(units[i]));
    }
    return point;
}

/// The last parameter changes fastest.
Point grid_point(const Space& space, std::uint64_t index) {
    Point point;
    point.values.resize(space.size());
    for (std::size_t i = space.size(); i-- > 0;) {
        const std::uint64_t size = space[i].size().value_or(1);
        point.values[i] = {space[i].name, space[i].at(index % size)};
        index /= size;
    }
    return point;
}

class Picker {
public:
    Picker(const Space& space, const History& history) : space_(&space) {
        for (const Observation& seen : history) {
            tried_.insert(seen.point.key());
        }
    }

    [[nodiscard]] std::optional<Point> first_new(const std::vector<Units>& candidates) const {
        for (const Units& units : candidates) {
            if (Point point = from_units(*space_, units); !tried_.contains(point.key())) {
                return point;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Point> at_random(Random& random) const {
        for (int attempt = 0; attempt < random_attempts; ++attempt) {
            Units units(space_->size());
            std::ranges::generate(units, [&] { return random.uniform(); });
            if (auto point = first_new({units})) {
                return point;
            }
        }
        return std::nullopt;
    }

    /// Among one more grid point than there are trials, one is new, unless the grid is used up.
    [[nodiscard]] std::optional<Point> next_on_grid() const {
        for (std::uint64_t index = 0; index <= tried_.size(); ++index) {
            if (Point point = grid_point(*space_, index); !tried_.contains(point.key())) {
                return point;
            }
        }
        return std::nullopt;
    }

private:
    const Space* space_;
    std::unordered_set<std::string> tried_;
};

std::optional<Point> sample(const Space& space, Sampler sampler, std::int64_t seed,
                            const History& history) {
    const auto number = static_cast<std::uint32_t>(history.size());
    const Picker picker(space, history);
    Random random(seed, number);
    std::optional<Point> point;
    if (sampler == Sampler::automatic || sampler == Sampler::tpe) {
        point = picker.first_new(tpe_candidates(space, history, random));
    }
    if (!point && sampler != Sampler::random && sampler != Sampler::grid) {
        point = picker.first_new({Sobol(space.size(), seed).point(number)});
    }
    if (!point && sampler != Sampler::grid) {
        point = picker.at_random(random);
    }
    return point ? point : picker.next_on_grid();
}

} // namespace

std::optional<Point> suggest(const Space& space, Sampler sampler, std::int64_t seed,
                             const History& history) {
    auto point = sample(space, sampler, seed, history);
    for (const Parameter& parameter : space) {
        if (point && history.empty() && parameter.default_value) {
            point->set(parameter.name, *parameter.default_value);
        }
    }
    return point;
}

std::optional<std::uint64_t> count_points(const Space& space) {
    std::uint64_t count = 1;
    for (const Parameter& parameter : space) {
        const auto size = parameter.size();
        if (!size || __builtin_mul_overflow(count, *size, &count)) {
            return std::nullopt;
        }
    }
    return count;
}

} // namespace ztune
