#pragma once

#include "platform/cloud/task_scheduler.hpp"

#include <set>

namespace ztune::cloud {

/// The order in which waiting requests pass a `RateLimiter`.
enum class RequestPriority : std::uint8_t {
    high,   ///< A job costs money until the request is answered.
    normal, ///< A trial is waiting for the response.
    low,    ///< Nothing is waiting. Together, these requests get half of the rate.
};

/// A token bucket for one of a service's rate limits. It allows at most `burst + per_second * t`
/// requests in any t seconds.
class RateLimiter {
public:
    RateLimiter(TaskScheduler& scheduler, double per_second, double burst);

    /// Waits until the caller may send one request.
    Task<> acquire(RequestPriority priority);
    /// Pauses all requests after the service has throttled one, as other clients share the limit.
    void back_off(Duration pause);

private:
    struct Bucket {
        double per_second = 0;
        double burst = 0;
        double tokens = 0;
        Clock::time_point last_refill = Clock::now();
        std::set<std::pair<RequestPriority, std::uint64_t>> queue;
    };

    void refill(Bucket& bucket) const;
    Task<> take_token(Bucket& bucket, RequestPriority priority);

    TaskScheduler* scheduler_;
    Bucket all_;
    Bucket low_priority_;
    std::uint64_t tickets_ = 0;
};

/// A mutex for coroutines, so that a value which several of them need is fetched only once.
class AsyncMutex {
public:
    explicit AsyncMutex(TaskScheduler& scheduler) : scheduler_(&scheduler) {}

    /// The caller holds the lock for as long as it keeps the result.
    Task<std::shared_ptr<bool>> lock();

private:
    TaskScheduler* scheduler_;
    std::weak_ptr<bool> holder_;
};

} // namespace ztune::cloud
