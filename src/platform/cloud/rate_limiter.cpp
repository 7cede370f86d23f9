#include "platform/cloud/rate_limiter.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

/// The requests ahead in a queue may be cancelled, so a waiting request checks at least this often.
constexpr double max_sleep_seconds = 5;

} // namespace

RateLimiter::RateLimiter(TaskScheduler& scheduler, double per_second, double burst)
    : scheduler_(&scheduler), all_{per_second, burst, burst, Clock::now(), {}},
      low_priority_{per_second / 2, 1, 1, Clock::now(), {}} {}

void RateLimiter::refill(Bucket& bucket) const {
    const auto now = Clock::now();
    const double seconds =
        std::chrono::duration<double>(now - std::exchange(bucket.last_refill, now)) /
        scheduler_->real_duration(1s);
    bucket.tokens = std::min(bucket.burst, bucket.tokens + (seconds * bucket.per_second));
}

Task<> RateLimiter::take_token(Bucket& bucket, RequestPriority priority) {
    const auto ticket = bucket.queue.emplace(priority, ++tickets_).first;
    const auto leave = [ticket](Bucket* from) { from->queue.erase(ticket); };
    const std::unique_ptr<Bucket, decltype(leave)> queue_guard(&bucket, leave);
    for (;;) {
        refill(bucket);
        const auto ahead = static_cast<double>(std::distance(bucket.queue.begin(), ticket));
        const double seconds = (ahead + 1 - bucket.tokens) / bucket.per_second;
        if (seconds <= 0) {
            --bucket.tokens;
            co_return;
        }
        co_await scheduler_->sleep(
            std::chrono::ceil<Duration>(1s * std::min(seconds, max_sleep_seconds)));
    }
}

Task<> RateLimiter::acquire(RequestPriority priority) {
    if (priority == RequestPriority::low) {
        co_await take_token(low_priority_, priority);
    }
    co_await take_token(all_, priority);
}

void RateLimiter::back_off(Duration pause) {
    refill(all_);
    all_.tokens = std::min(all_.tokens, -to_seconds(pause) * all_.per_second);
}

Task<std::shared_ptr<bool>> AsyncMutex::lock() {
    while (!holder_.expired()) {
        co_await scheduler_->sleep(200ms);
    }
    auto guard = std::make_shared<bool>();
    holder_ = guard;
    co_return guard;
}

} // namespace ztune::cloud
