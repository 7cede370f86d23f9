#include "study/throttle.hpp"

namespace ztune {
namespace {

/// Time enough to hear that a job's pods were refused.
constexpr Duration time_to_hear = std::chrono::seconds(4);

} // namespace

void Throttle::refuse(std::int64_t others, Time now) {
    if (step_ > 4) { // room has come since the last refusal
        backoff_.reset();
    }
    if (step_ > 1 || !due_) {
        due_ = now + backoff_.next();
    }
    ceiling_ = std::min(ceiling_, others);
    step_ = 1;
}

void Throttle::advance(Time now, std::int64_t most) {
    if (!due_ || now < *due_) {
        return;
    }
    ceiling_ += step_;
    step_ *= 2;
    due_ = now + time_to_hear;
    if (ceiling_ > most) {
        ceiling_ = unlimited;
        due_.reset();
    }
}

} // namespace ztune
