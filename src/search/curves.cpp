#include "search/curves.hpp"

#include <algorithm>
#include <cmath>

namespace ztune {
namespace {

std::optional<double> interpolate_loss(const Curve& curve, std::int64_t step) {
    const auto after = std::ranges::lower_bound(curve, step, {}, &IntermediateValue::step);
    if (after == curve.end() || (after == curve.begin() && after->step != step)) {
        return std::nullopt;
    }
    if (after->step == step) {
        return after->value;
    }
    const IntermediateValue& before = *std::prev(after);
    return std::lerp(before.value, after->value,
                     static_cast<double>(step - before.step) /
                         static_cast<double>(after->step - before.step));
}

} // namespace

std::int64_t last_step(const Curve& curve) {
    return curve.empty() ? 0 : curve.back().step;
}

std::int64_t smoothing_start(std::int64_t step) {
    return step - (step / 4);
}

std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step, const Curve& grid,
                                    std::int64_t from) {
    const auto last = interpolate_loss(curve, step);
    if (!last || !std::isfinite(*last)) {
        return last ? std::optional(HUGE_VAL) : std::nullopt;
    }
    double mean = *last;
    auto at = std::ranges::lower_bound(grid, step, {}, &IntermediateValue::step);
    for (int count = 1; at != grid.begin() && std::prev(at)->step >= from;) {
        --at;
        if (const double loss = interpolate_loss(curve, at->step).value_or(HUGE_VAL);
            std::isfinite(loss)) {
            ++count;
            mean += (loss / count) - (mean / count);
        }
    }
    return mean;
}

std::optional<double> smoothed_loss(const Curve& curve, std::int64_t step) {
    return smoothed_loss(curve, step, curve, smoothing_start(step));
}

double median_of(std::vector<double> numbers) {
    const auto upper = numbers.begin() + (std::ssize(numbers) / 2);
    std::ranges::nth_element(numbers, upper);
    return numbers.size() % 2 == 1 ? *upper
                                   : (*std::max_element(numbers.begin(), upper) / 2) + (*upper / 2);
}

} // namespace ztune
