#pragma once

#include "backend/cloud/reactor.hpp"

#include <set>

namespace ztune::cloud {

/// Who goes first at a limiter.
enum class Urgency : std::uint8_t {
    paying,  ///< a job costs money until it is answered
    usual,   ///< a trial waits for it
    leisure, ///< nothing does; all these together get half of a limit
};

/// Keeps requests within one of a service's limits: in any t seconds, at most burst + rate * t.
class Limiter {
public:
    Limiter(Reactor& reactor, double per_second, double burst);

    /// Ends when the caller may send one request.
    Task<> turn(Urgency urgency);
    /// The service has refused one all the same, as others share the limit.
    void hold_back(Duration pause);

private:
    struct Bucket {
        double per_second = 0;
        double burst = 0;
        double tokens = 0;
        Clock::time_point filled = Clock::now();
        std::set<std::pair<Urgency, std::uint64_t>> queue;
    };

    void fill(Bucket& bucket) const;
    Task<> take(Bucket& bucket, Urgency urgency);

    Reactor* reactor_;
    Bucket all_;
    Bucket leisure_;
    std::uint64_t tickets_ = 0;
};

/// Lets one task in at a time, so that what all need is asked for once.
class Turnstile {
public:
    explicit Turnstile(Reactor& reactor) : reactor_(&reactor) {}

    /// The task is in for as long as it holds the result.
    Task<std::shared_ptr<bool>> enter();

private:
    Reactor* reactor_;
    std::weak_ptr<bool> holder_;
};

} // namespace ztune::cloud
