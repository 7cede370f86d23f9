#include "study/retry_policy.hpp"

#include "io/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration max_counted_gap = 90s;
constexpr Duration short_outage = 10s;
constexpr Duration long_outage = 10min;

} // namespace

Duration RetryPolicy::next_delay(const Fault& fault, Time now, bool fail_fast) {
    failing_for_ += std::clamp<Duration>(now - last_failure_.value_or(now), 0s, max_counted_gap);
    last_failure_ = now;
    if (!fault.is_transient() || failing_for_ >= (fail_fast ? short_outage : long_outage)) {
        throw BackendDown(fault.message);
    }
    if (failing_for_ >= short_outage && !std::exchange(warned_, true)) {
        log_warning(fault.message + "; still trying");
    }
    return backoff_.next();
}

void RetryPolicy::reset() {
    backoff_.reset();
    failing_for_ = {};
    last_failure_.reset();
    warned_ = false;
}

bool RequestTimer::take_if_due(Time now) {
    if (now < due_) {
        return false;
    }
    due_ = Time::max();
    return true;
}

} // namespace ztune
