#include "metrics/aggregator.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace ztune {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t max_counted_values = 393'216;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

std::uint64_t to_sort_key(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return bits >= sign_bit ? ~bits : bits | sign_bit;
}

double from_sort_key(std::uint64_t key) {
    return std::bit_cast<double>(key >= sign_bit ? key ^ sign_bit : ~key);
}

} // namespace

void Median::add(double value) {
    has_nan_ = has_nan_ || std::isnan(value);
    if (has_nan_) {
        return;
    }
    ++count_;
    const Key key = to_sort_key(value);
    if (counts_.size() < max_counted_values || counts_.contains(key)) {
        ++counts_[key];
    } else {
        overflow_.push_back(key);
    }
}

void Median::for_each(const auto& visit) const {
    for (const auto& [key, count] : counts_) {
        visit(key, count);
    }
    for (const Key key : overflow_) {
        visit(key, 1);
    }
}

double Median::result() const {
    if (has_nan_) {
        return not_a_number;
    }
    // A radix select finds the upper middle key one byte at a time. `rank` is its position among
    // the keys that start with the bytes found so far.
    Key middle = 0;
    std::uint64_t rank = count_ / 2;
    for (unsigned shift = 64; shift > 0;) {
        shift -= 8;
        std::array<std::uint64_t, 256> counts{};
        for_each([&](Key key, std::uint64_t count) {
            if (const Key byte = (key ^ middle) >> shift; byte < counts.size()) {
                counts[byte] += count;
            }
        });
        Key byte = 0;
        for (; rank >= counts[byte]; ++byte) {
            rank -= counts[byte];
        }
        middle |= byte << shift;
    }
    if (count_ % 2 == 1 || rank > 0) {
        return from_sort_key(middle);
    }
    Key below = 0;
    for_each([&](Key key, std::uint64_t) { below = std::max(below, key < middle ? key : 0); });
    return std::midpoint(from_sort_key(below), from_sort_key(middle));
}

Aggregator::Aggregator(const MetricPattern& pattern, const StopEarly& stop_early)
    : aggregation_(pattern.aggregation), skip_(pattern.skip), stop_after_(pattern.stop_after),
      stop_early_(stop_early),
      next_step_(stop_early.uses_curves() ? stop_early.next_report_step(0) : 0) {}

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
    // A captured step may be past the step that was due. The curve records the captured step.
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
