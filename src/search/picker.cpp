#include "search/picker.hpp"

namespace ztune {

std::optional<Point> Picker::first(const std::vector<Units>& candidates, bool even_if_close) const {
    for (const Units& units : candidates) {
        if (!even_if_close && tried_->crowding.is_taken(units)) {
            continue;
        }
        if (Point point = domain_->to_point(units); is_new(point) && domain_->allows(point)) {
            return point;
        }
    }
    return std::nullopt;
}

std::optional<Point> Picker::at_random(Random& random) const {
    constexpr int attempts = 200;
    constexpr int plain_draws = 2000;
    LegalFinder finder(*domain_, random, random_tries);
    for (int attempt = 0; !finder.is_spent() && attempt < attempts;) {
        if (const auto units = finder.draw(attempt == 0 ? plain_draws : 1)) {
            if (auto point = first({*units}, ++attempt > attempts / 2)) {
                return point;
            }
        }
    }
    return std::nullopt;
}

std::optional<Point> Picker::next_on_grid() const {
    constexpr std::int64_t grid_steps = 2'000'000;
    const auto steps =
        grid_steps + static_cast<std::int64_t>(tried_->keys.size() * domain_->size());
    return first_on_grid(*domain_, steps, [&](const Point& point) { return is_new(point); }, mark_);
}

} // namespace ztune
