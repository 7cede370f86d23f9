#pragma once

#include "platform/backend.hpp"
#include "util/backoff.hpp"
#include "util/error.hpp"

namespace ztune {

/// The study must pause because its back end does not work. Nothing else is wrong.
class BackendDown : public Unavailable {
public:
    using Unavailable::Unavailable;
};

/// Decides when, and for how long, a failing request is retried.
class RetryPolicy {
public:
    explicit RetryPolicy(std::string_view seed) : backoff_(stable_hash(seed)) {}

    /// Returns the delay before the next try. Throws `BackendDown` if the study should pause: at
    /// once for a fault that is not transient, and otherwise after a long outage. With `fail_fast`,
    /// a short outage is enough.
    Duration next_delay(const Fault& fault, Time now, bool fail_fast);
    /// Call this when the request has succeeded.
    void reset();

private:
    Backoff backoff_;
    /// How long the request has been failing. Long gaps, as when a laptop sleeps, do not count.
    Duration failing_for_{};
    std::optional<Time> last_failure_;
    bool warned_ = false;
};

/// Tracks when one request must be sent: at once, and again after each fault.
class RequestTimer {
public:
    explicit RequestTimer(std::string_view seed) : retry_(seed) {}

    /// Returns true if the request must be sent now. It is then not due until it is rescheduled.
    bool take_if_due(Time now);
    void make_due() { due_ = Time(); }
    /// Schedules a retry, or throws like `RetryPolicy::next_delay`.
    void on_fault(const Fault& fault, Time now, bool fail_fast) {
        due_ = now + retry_.next_delay(fault, now, fail_fast);
    }
    [[nodiscard]] Duration time_left(Time now) const { return due_ - now; }

private:
    RetryPolicy retry_;
    Time due_;
};

} // namespace ztune
