#include "extract/tally.hpp"

#include <cmath>
#include <limits>

namespace ztune {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

} // namespace

Tally::Tally(const Reading& reading, const StopEarly& early)
    : take_(reading.take), skip_(reading.skip), stop_after_(reading.stop_after), early_(early),
      milestone_(early.follows_curves() ? early.milestone_after(0) : 0) {}

void Tally::keep(double reading) {
    const bool first = count_ == skip_ + 1;
    switch (take_) {
    case Take::last:
        picked_ = reading;
        break;
    case Take::first:
        picked_ = first ? reading : picked_;
        break;
    case Take::min:
        picked_ = first || reading < picked_ || std::isnan(picked_) ? reading : picked_;
        break;
    case Take::max:
        picked_ = first || reading > picked_ || std::isnan(picked_) ? reading : picked_;
        break;
    case Take::mean:
        sum_ += static_cast<long double>(reading);
        break;
    case Take::harmonic_mean:
        sum_ += 1 / static_cast<long double>(reading < 0 ? not_a_number : std::abs(reading));
        break;
    case Take::median:
        median_.add(reading);
        break;
    }
}

void Tally::extend_curve(const std::optional<double>& step, bool repeats) {
    constexpr double largest_step = 1e15;
    if (step) {
        steps_ = static_cast<std::int64_t>(std::clamp(*step, 0.0, largest_step));
    } else if (!repeats) {
        ++steps_;
    }
    // A numbered reading may lie beyond the milestone. The curve has it at its own step.
    if (steps_ >= milestone_) {
        curve_.push_back({steps_, reduced()});
        milestone_ = early_.milestone_after(steps_);
    }
}

std::optional<double> Tally::result() const {
    return kept() > 0 ? std::optional(reduced()) : std::nullopt;
}

double Tally::reduced() const {
    const auto kept = static_cast<long double>(count_ - skip_);
    switch (take_) {
    case Take::mean:
        return static_cast<double>(sum_ / kept);
    case Take::harmonic_mean:
        return static_cast<double>(kept / sum_);
    case Take::median:
        return median_.result();
    default:
        return picked_;
    }
}

} // namespace ztune
