#pragma once

#include "spec/spec.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>

namespace ztune {

/// The exact median of any number of values. Printed values repeat, so it counts up to 393,216
/// distinct ones, and only keeps a list of the rest.
class Median {
public:
    void add(double value);
    /// Of at least one value; NaN if any is. Takes time in proportion to what is held.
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

/// Reduces readings to one number as `take` and `skip` say.
class Aggregator {
public:
    /// Keeps a curve if `early` follows curves.
    Aggregator(const MetricPattern& pattern, const StopEarly& stop_early);

    /// `step` is the reading's own number, if the regex has a group for it. Otherwise each kept
    /// reading is one step, unless it `repeats` the one before.
    void add(double reading, const std::optional<double>& step, bool repeats) {
        if (++count_ <= skip_) {
            return;
        }
        accumulate(reading);
        if (keeps_curve()) {
            extend_curve(step, repeats && kept() > 1);
        }
    }
    /// Skipped readings count too.
    [[nodiscard]] std::int64_t count() const { return count_; }
    [[nodiscard]] std::int64_t kept() const { return std::max<std::int64_t>(0, count_ - skip_); }
    /// Whether it has as many as `stop_after` asks for.
    [[nodiscard]] bool has_enough() const { return stop_after_ > 0 && kept() >= stop_after_; }
    [[nodiscard]] bool keeps_curve() const { return next_step_ > 0; }
    [[nodiscard]] const Curve& curve() const { return curve_; }
    /// Nothing without a kept reading. May be NaN or infinite.
    [[nodiscard]] std::optional<double> result() const;

private:
    [[nodiscard]] double aggregate() const;
    void accumulate(double reading);
    void extend_curve(const std::optional<double>& step, bool repeats);

    Aggregation aggregation_;
    std::int64_t skip_;
    std::int64_t stop_after_;
    StopEarly stop_early_;
    /// The step of the next milestone, or 0.
    std::int64_t next_step_;
    std::int64_t count_ = 0;
    std::int64_t steps_ = 0;
    /// The one reading that `take` picks, or else a sum.
    double selected_ = 0;
    long double sum_ = 0;
    Median median_;
    Curve curve_;
};

} // namespace ztune
