#include "study/quota_limiter.hpp"

namespace ztune {
namespace {

/// Time enough to hear that a job's pods were refused.
constexpr Duration quota_probe_interval = std::chrono::seconds(4);

} // namespace

void QuotaLimiter::on_rejection(std::int64_t others, Time now) {
    if (step_ > 4) { // room has come since the last refusal
        backoff_.reset();
    }
    if (step_ > 1 || !due_) {
        due_ = now + backoff_.next();
    }
    limit_ = std::min(limit_, others);
    step_ = 1;
}

void QuotaLimiter::advance(Time now, std::int64_t most) {
    if (!due_ || now < *due_) {
        return;
    }
    limit_ += step_;
    step_ *= 2;
    due_ = now + quota_probe_interval;
    if (limit_ > most) {
        limit_ = unlimited;
        due_.reset();
    }
}

} // namespace ztune
