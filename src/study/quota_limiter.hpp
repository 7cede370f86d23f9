#pragma once

#include "util/backoff.hpp"

#include <limits>

namespace ztune {

/// How many jobs a quota is thought to have room for. A job that ends makes room for the next at
/// once; room that others free is found by trying one more job now and then, and more if it fits.
class QuotaLimiter {
public:
    explicit QuotaLimiter(std::uint64_t seed) : backoff_(seed) {}

    /// A job found no room while this many others were out.
    void on_rejection(std::int64_t others, Time now);
    /// Raises the ceiling if that is due, and lifts it once it is above `most`.
    void advance(Time now, std::int64_t most);

    [[nodiscard]] std::int64_t limit() const { return limit_; }
    [[nodiscard]] std::optional<Time> due() const { return due_; }

private:
    static constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

    std::int64_t limit_ = unlimited;
    std::int64_t step_ = 1;
    std::optional<Time> due_;
    Backoff backoff_;
};

} // namespace ztune
