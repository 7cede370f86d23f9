#include "search/curves.hpp"

#include <algorithm>
#include <cmath>

namespace ztune {

std::int64_t last_step(const Curve& curve) {
    return curve.empty() ? 0 : curve.back().step;
}

std::optional<double> level_at(const Curve& curve, std::int64_t step) {
    auto at = std::ranges::lower_bound(curve, step, {}, &Milestone::step);
    if (at == curve.end() || at->step != step) {
        return std::nullopt;
    }
    if (!std::isfinite(at->value)) {
        return HUGE_VAL;
    }
    double mean = at->value;
    for (int count = 1; at != curve.begin() && std::prev(at)->step >= step - (step / 4);) {
        --at;
        if (std::isfinite(at->value)) {
            ++count;
            mean += (at->value / count) - (mean / count);
        }
    }
    return mean;
}

double median_of(std::vector<double> numbers) {
    const auto upper = numbers.begin() + (std::ssize(numbers) / 2);
    std::ranges::nth_element(numbers, upper);
    return numbers.size() % 2 == 1 ? *upper
                                   : (*std::max_element(numbers.begin(), upper) / 2) + (*upper / 2);
}

} // namespace ztune
