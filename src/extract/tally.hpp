#pragma once

#include "spec/spec.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace ztune {

/// Reduces readings to one number as `take` and `skip` say. Only a median keeps them all.
class Tally {
public:
    explicit Tally(const Reading& reading) : take_(reading.take), skip_(reading.skip) {}

    void add(double reading);
    /// Skipped readings count too.
    [[nodiscard]] std::int64_t count() const { return count_; }
    /// Nothing without a kept reading. May be NaN or infinite.
    [[nodiscard]] std::optional<double> result();

private:
    Take take_;
    std::int64_t skip_;
    std::int64_t count_ = 0;
    long double running_ = 0;
    std::vector<double> kept_;
};

} // namespace ztune
