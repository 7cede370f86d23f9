#include "search/time_cost.hpp"

#include "util/error.hpp"

#include <cmath>

namespace ztune {
namespace {

/// Readings are looked at from 2 to the first power to 2 to the second.
constexpr int least_power = -30;
constexpr int greatest_power = 50;

} // namespace

TimeCost::TimeCost(const Objective& objective, Point point)
    : objective_(&objective), scope_(std::move(point)),
      plain_(objective.value.text() == "reading" && objective.direction == Direction::minimize) {}

double TimeCost::loss_at(double reading) {
    scope_.set("reading", Value::of_real(reading));
    try {
        const auto value = objective_->value.evaluate_if_present(scope_);
        if (!value || !(value->is_number() || value->is_boolean())) {
            return std::nan("");
        }
        return objective_->direction == Direction::minimize ? value->number() : -value->number();
    } catch (const Error&) {
        return std::nan("");
    }
}

bool TimeCost::is_monotone() {
    constexpr int per_doubling = 8;
    double before = -HUGE_VAL;
    for (int k = least_power * per_doubling; !plain_ && k <= greatest_power * per_doubling; ++k) {
        const double loss = loss_at(std::exp2(static_cast<double>(k) / per_doubling));
        if (std::isnan(loss) || loss < before) {
            return false;
        }
        before = loss;
    }
    return true;
}

std::optional<double> TimeCost::reading_for(double loss) {
    if (plain_) {
        return loss;
    }
    constexpr int halvings = 48;
    const auto is_worse = [&](double power) { return loss_at(std::exp2(power)) > loss; };
    double low = least_power;
    double high = greatest_power;
    if (!is_worse(high)) {
        return std::nullopt;
    }
    for (int k = 0; k < halvings; ++k) {
        const double middle = (low + high) / 2;
        (is_worse(middle) ? high : low) = middle;
    }
    return std::exp2(high);
}

} // namespace ztune
