#include "study/quota_limiter.hpp"

namespace ztune {
namespace {

/// This is long enough to learn that a job's pods were rejected.
constexpr Duration quota_probe_interval = std::chrono::seconds(4);

} // namespace

void QuotaLimiter::on_rejection(std::int64_t other_jobs, Time now) {
    if (step_ > 4) { // Quota has been freed since the last rejection.
        backoff_.reset();
    }
    if (step_ > 1 || !due_) {
        due_ = now + backoff_.next();
    }
    limit_ = std::min(limit_, other_jobs);
    step_ = 1;
}

void QuotaLimiter::advance(Time now, std::int64_t parallelism) {
    if (!due_ || now < *due_) {
        return;
    }
    limit_ += step_;
    step_ *= 2;
    due_ = now + quota_probe_interval;
    if (limit_ > parallelism) {
        limit_ = unlimited;
        due_.reset();
    }
}

} // namespace ztune
