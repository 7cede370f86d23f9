#include "search/time_objective.hpp"

#include "util/error.hpp"

#include <cmath>

namespace ztune {
namespace {

/// The range of readings that is searched, as powers of 2.
constexpr int min_log2_reading = -30;
constexpr int max_log2_reading = 50;

} // namespace

TimeObjective::TimeObjective(const Objective& objective, Point point)
    : objective_(&objective), scope_(std::move(point)),
      is_identity_(objective.value.text() == "reading" &&
                   objective.direction == Direction::minimize) {}

double TimeObjective::loss_at(double reading) {
    scope_.set("reading", Value::from_real(reading));
    try {
        const auto value = objective_->value.evaluate_if_present(scope_);
        if (!value || !(value->is_number() || value->is_boolean())) {
            return std::nan("");
        }
        return to_loss(objective_->direction, value->number());
    } catch (const Error&) {
        return std::nan("");
    }
}

bool TimeObjective::is_monotone() {
    constexpr int per_doubling = 8;
    double before = -HUGE_VAL;
    for (int k = min_log2_reading * per_doubling;
         !is_identity_ && k <= max_log2_reading * per_doubling; ++k) {
        const double loss = loss_at(std::exp2(static_cast<double>(k) / per_doubling));
        if (std::isnan(loss) || loss < before) {
            return false;
        }
        before = loss;
    }
    return true;
}

std::optional<double> TimeObjective::reading_for(double loss) {
    if (is_identity_) {
        return loss;
    }
    constexpr int halvings = 48;
    const auto is_worse = [&](double power) { return loss_at(std::exp2(power)) > loss; };
    double low = min_log2_reading;
    double high = max_log2_reading;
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
