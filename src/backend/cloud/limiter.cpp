#include "backend/cloud/limiter.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

/// Those ahead in a queue may be dropped, so nobody sleeps longer than this.
constexpr double longest_sleep = 5;

} // namespace

Limiter::Limiter(Reactor& reactor, double per_second, double burst)
    : reactor_(&reactor), all_{per_second, burst, burst, Clock::now(), {}},
      leisure_{per_second / 2, 1, 1, Clock::now(), {}} {}

void Limiter::fill(Bucket& bucket) const {
    const auto now = Clock::now();
    const double seconds =
        std::chrono::duration<double>(now - std::exchange(bucket.filled, now)) / reactor_->real(1s);
    bucket.tokens = std::min(bucket.burst, bucket.tokens + (seconds * bucket.per_second));
}

Task<> Limiter::take(Bucket& bucket, Urgency urgency) {
    const auto ticket = bucket.queue.emplace(urgency, ++tickets_).first;
    const auto leave = [ticket](Bucket* from) { from->queue.erase(ticket); };
    const std::unique_ptr<Bucket, decltype(leave)> place(&bucket, leave);
    for (;;) {
        fill(bucket);
        const auto ahead = static_cast<double>(std::distance(bucket.queue.begin(), ticket));
        const double seconds = (ahead + 1 - bucket.tokens) / bucket.per_second;
        if (seconds <= 0) {
            --bucket.tokens;
            co_return;
        }
        co_await reactor_->sleep(
            std::chrono::ceil<Duration>(1s * std::min(seconds, longest_sleep)));
    }
}

Task<> Limiter::turn(Urgency urgency) {
    if (urgency == Urgency::leisure) {
        co_await take(leisure_, urgency);
    }
    co_await take(all_, urgency);
}

void Limiter::hold_back(Duration pause) {
    fill(all_);
    all_.tokens = std::min(all_.tokens, -to_seconds(pause) * all_.per_second);
}

Task<std::shared_ptr<bool>> Turnstile::enter() {
    while (!holder_.expired()) {
        co_await reactor_->sleep(200ms);
    }
    auto turn = std::make_shared<bool>();
    holder_ = turn;
    co_return turn;
}

} // namespace ztune::cloud
