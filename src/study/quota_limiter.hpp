#pragma once

#include "util/backoff.hpp"

#include <limits>

namespace ztune {

/// Estimates how many jobs fit in a quota. When a job of the study ends, the next can start at
/// once. To find quota that other users have freed, the limit is raised by one job from time to
/// time, and then in doubling steps while the jobs fit.
class QuotaLimiter {
public:
    explicit QuotaLimiter(std::uint64_t seed) : backoff_(seed) {}

    /// Records that the quota rejected a job while `other_jobs` were submitted.
    void on_rejection(std::int64_t other_jobs, Time now);
    /// Raises the limit if that is due, and removes the limit once it exceeds `parallelism`.
    void advance(Time now, std::int64_t parallelism);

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
