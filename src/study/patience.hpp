#pragma once

#include "backend/backend.hpp"
#include "util/backoff.hpp"

namespace ztune {

/// How long a request that keeps failing is tried again.
class Patience {
public:
    explicit Patience(std::string_view seed) : backoff_(stable_hash(seed)) {}

    /// How long to wait before the next try. Throws `Unavailable` when the study should pause:
    /// at once for refused credentials or rights, and after a long outage, or a short one if
    /// `hurried`. Waiting for quota has no limit.
    Duration after(const Fault& fault, Time now, bool hurried);
    /// The request has worked.
    void reset();

private:
    Backoff backoff_;
    /// Gaps, as when a laptop sleeps, do not count as trying.
    Duration tried_for_{};
    std::optional<Time> last_;
    bool told_ = false;
};

} // namespace ztune
