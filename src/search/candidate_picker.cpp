#include "search/candidate_picker.hpp"

#include <ranges>
#include <utility>

namespace ztune {

std::optional<Point> CandidatePicker::first_untried(const std::vector<UnitVector>& candidates,
                                                    bool even_if_close) const {
    for (const UnitVector& units : candidates) {
        if (!even_if_close && tried_->proximity.is_too_close(units)) {
            continue;
        }
        if (Point point = space_->decode(units); is_new(point) && space_->allows(point)) {
            return point;
        }
    }
    return std::nullopt;
}

std::optional<Point> CandidatePicker::best_untried(const RankedCandidates& candidates) const {
    const auto ordered = std::views::values(candidates);
    return first_untried({ordered.begin(), ordered.end()});
}

std::optional<Point> CandidatePicker::pick_random(Random& random) {
    if (std::exchange(searched_randomly_, true)) {
        return std::nullopt;
    }
    constexpr int attempts = 200;
    constexpr int plain_draws = 2000;
    FeasibleFinder finder(*space_, random, random_tries);
    for (int attempt = 0; !finder.is_exhausted() && attempt < attempts;) {
        if (const auto units = finder.sample(attempt == 0 ? plain_draws : 1)) {
            if (auto point = first_untried({*units}, ++attempt > attempts / 2)) {
                return point;
            }
        }
    }
    return std::nullopt;
}

std::optional<Point> CandidatePicker::next_on_grid() {
    if (std::exchange(searched_grid_, true)) {
        return std::nullopt;
    }
    constexpr std::int64_t grid_steps = 2'000'000;
    const auto steps = grid_steps + static_cast<std::int64_t>(tried_->keys.size() * space_->size());
    return first_on_grid(
        *space_, steps, [&](const Point& point) { return is_new(point); }, cursor_);
}

} // namespace ztune
