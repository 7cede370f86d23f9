#include "extract/tally.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace ztune {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double median(std::vector<double>& values) {
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
        return not_a_number;
    }
    const auto middle = values.begin() + (std::ssize(values) / 2);
    std::nth_element(values.begin(), middle, values.end());
    return values.size() % 2 == 1
               ? *middle
               : std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

} // namespace

Tally::Tally(const Reading& reading, const StopEarly& early)
    : take_(reading.take), skip_(reading.skip), stop_after_(reading.stop_after), early_(early),
      milestone_(early.follows_curves() ? early.milestone_after(0) : 0) {}

void Tally::add(double reading) {
    if (++count_ <= skip_) {
        return;
    }
    const bool first = count_ == skip_ + 1;
    const auto wide = static_cast<long double>(reading);
    switch (take_) {
    case Take::last:
        running_ = wide;
        break;
    case Take::first:
        running_ = first ? wide : running_;
        break;
    case Take::min:
        running_ = first ? wide : std::fmin(running_, wide);
        break;
    case Take::max:
        running_ = first ? wide : std::fmax(running_, wide);
        break;
    case Take::mean:
        running_ += wide;
        break;
    case Take::harmonic_mean:
        running_ += reading < 0 ? static_cast<long double>(not_a_number) : 1 / std::abs(wide);
        break;
    case Take::median:
        kept_.push_back(reading);
        break;
    }
    if (kept() == milestone_) {
        curve_.push_back({milestone_, reduced()});
        milestone_ = early_.milestone_after(milestone_);
    }
}

std::optional<double> Tally::result() {
    return kept() > 0 ? std::optional(reduced()) : std::nullopt;
}

double Tally::reduced() {
    const auto kept = static_cast<long double>(count_ - skip_);
    switch (take_) {
    case Take::mean:
        return static_cast<double>(running_ / kept);
    case Take::harmonic_mean:
        return static_cast<double>(kept / running_);
    case Take::median:
        return median(kept_);
    default:
        return static_cast<double>(running_);
    }
}

} // namespace ztune
