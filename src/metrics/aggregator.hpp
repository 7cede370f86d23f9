#pragma once

#include "spec/spec.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>

namespace ztune {

/// Computes the exact median of any number of values. Printed values tend to repeat, so the first
/// 393,216 distinct values are counted, and only the others are stored one by one.
class Median {
public:
    void add(double value);
    /// Returns the median, or NaN if any value is NaN. At least one value must have been added. The
    /// time taken is proportional to the number of stored entries.
    [[nodiscard]] double result() const;

private:
    /// An integer that sorts in the same order as the value that it stands for.
    using Key = std::uint64_t;

    /// Calls `visit(key, count)` for everything that is stored.
    void for_each(const auto& visit) const;

    std::unordered_map<Key, std::uint64_t> counts_;
    /// The values that did not fit in `counts_`. A deque grows without copying them.
    std::deque<Key> overflow_;
    std::uint64_t count_ = 0;
    bool has_nan_ = false;
};

/// Reduces readings to one number, according to the spec's `take` and `skip`.
class Aggregator {
public:
    /// Also records a curve of intermediate values if `stop_early` uses curves.
    Aggregator(const MetricPattern& pattern, const StopEarly& stop_early);

    /// `step` is the step number that the regex captured, if it has a `step` group. Otherwise each
    /// kept reading counts as one step, unless it `repeats` the previous reading.
    void add(double reading, const std::optional<double>& step, bool repeats) {
        if (++count_ <= skip_) {
            return;
        }
        accumulate(reading);
        if (keeps_curve()) {
            extend_curve(step, repeats && kept() > 1);
        }
    }
    /// Returns the number of readings, including those that `skip` drops.
    [[nodiscard]] std::int64_t count() const { return count_; }
    [[nodiscard]] std::int64_t kept() const { return std::max<std::int64_t>(0, count_ - skip_); }
    /// Returns whether `stop_after` readings have been kept.
    [[nodiscard]] bool has_enough() const { return stop_after_ > 0 && kept() >= stop_after_; }
    [[nodiscard]] bool keeps_curve() const { return next_step_ > 0; }
    [[nodiscard]] const Curve& curve() const { return curve_; }
    /// Returns nothing if no reading was kept. The result may be NaN or infinite.
    [[nodiscard]] std::optional<double> result() const;

private:
    [[nodiscard]] double aggregate() const;
    void accumulate(double reading);
    void extend_curve(const std::optional<double>& step, bool repeats);

    Aggregation aggregation_;
    std::int64_t skip_;
    std::int64_t stop_after_;
    StopEarly stop_early_;
    /// The step at which the curve gets its next point, or 0 if no curve is recorded.
    std::int64_t next_step_;
    std::int64_t count_ = 0;
    std::int64_t steps_ = 0;
    /// The reading that `last`, `first`, `min` or `max` has selected.
    double selected_ = 0;
    long double sum_ = 0;
    Median median_;
    Curve curve_;
};

} // namespace ztune
