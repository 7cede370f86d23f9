#pragma once

#include "platform/backend.hpp"
#include "util/backoff.hpp"
#include "util/error.hpp"

namespace ztune {

/// The study pauses for its back end's sake, with all else in order.
class BackendDown : public Unavailable {
public:
    using Unavailable::Unavailable;
};

/// How long a request that keeps failing is tried again.
class RetryPolicy {
public:
    explicit RetryPolicy(std::string_view seed) : backoff_(stable_hash(seed)) {}

    /// How long to wait before the next try. Throws `BackendDown` when the study should pause:
    /// at once for refused credentials or rights, and after a long outage, or a short one if
    /// `hurried`.
    Duration next_delay(const Fault& fault, Time now, bool hurried);
    /// The request has worked.
    void reset();

private:
    Backoff backoff_;
    /// Gaps, as when a laptop sleeps, do not count as trying.
    Duration failing_for_{};
    std::optional<Time> last_failure_;
    bool warned_ = false;
};

} // namespace ztune
