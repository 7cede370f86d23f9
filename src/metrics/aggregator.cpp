#include "metrics/aggregator.hpp"

#include <cmath>
#include <limits>

namespace ztune {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

} // namespace

Aggregator::Aggregator(const MetricPattern& reading, const StopEarly& early)
    : aggregation_(reading.aggregation), skip_(reading.skip), stop_after_(reading.stop_after),
      stop_early_(early), next_step_(early.uses_curves() ? early.next_report_step(0) : 0) {}

void Aggregator::accumulate(double reading) {
    const bool first = count_ == skip_ + 1;
    switch (aggregation_) {
    case Aggregation::last:
        selected_ = reading;
        break;
    case Aggregation::first:
        selected_ = first ? reading : selected_;
        break;
    case Aggregation::min:
        selected_ = first || reading < selected_ || std::isnan(selected_) ? reading : selected_;
        break;
    case Aggregation::max:
        selected_ = first || reading > selected_ || std::isnan(selected_) ? reading : selected_;
        break;
    case Aggregation::mean:
        sum_ += static_cast<long double>(reading);
        break;
    case Aggregation::harmonic_mean:
        sum_ += 1 / static_cast<long double>(reading < 0 ? not_a_number : std::abs(reading));
        break;
    case Aggregation::median:
        median_.add(reading);
        break;
    }
}

void Aggregator::extend_curve(const std::optional<double>& step, bool repeats) {
    constexpr double largest_step = 1e15;
    if (step) {
        steps_ = static_cast<std::int64_t>(std::clamp(*step, 0.0, largest_step));
    } else if (!repeats) {
        ++steps_;
    }
    // A numbered reading may lie beyond the milestone. The curve has it at its own step.
    if (steps_ >= next_step_) {
        curve_.push_back({steps_, aggregate()});
        next_step_ = stop_early_.next_report_step(steps_);
    }
}

std::optional<double> Aggregator::result() const {
    return kept() > 0 ? std::optional(aggregate()) : std::nullopt;
}

double Aggregator::aggregate() const {
    const auto kept = static_cast<long double>(count_ - skip_);
    switch (aggregation_) {
    case Aggregation::mean:
        return static_cast<double>(sum_ / kept);
    case Aggregation::harmonic_mean:
        return static_cast<double>(kept / sum_);
    case Aggregation::median:
        return median_.result();
    default:
        return selected_;
    }
}

} // namespace ztune
