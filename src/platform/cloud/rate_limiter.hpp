#pragma once

#include "platform/cloud/task_scheduler.hpp"

#include <set>

namespace ztune::cloud {

/// Who goes first at a limiter.
enum class RequestPriority : std::uint8_t {
    high,   ///< a job costs money until it is answered
    normal, ///< a trial waits for it
    low,    ///< nothing does; all these together get half of a limit
};

/// Keeps requests within one of a service's limits: in any t seconds, at most burst + rate * t.
class RateLimiter {
public:
    RateLimiter(TaskScheduler& scheduler, double per_second, double burst);

    /// Ends when the caller may send one request.
    Task<> acquire(RequestPriority priority);
    /// The service has refused one all the same, as others share the limit.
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

/// Lets one task in at a time, so that what all need is asked for once.
class AsyncMutex {
public:
    explicit AsyncMutex(TaskScheduler& scheduler) : scheduler_(&scheduler) {}

    /// The task is in for as long as it holds the result.
    Task<std::shared_ptr<bool>> lock();

private:
    TaskScheduler* scheduler_;
    std::weak_ptr<bool> holder_;
};

} // namespace ztune::cloud
