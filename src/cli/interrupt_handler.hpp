#pragma once

#include "spec/spec.hpp"
#include "store/study_lock.hpp"
#include "study/event_loop.hpp"

namespace ztune {

/// Turns signals, and a `ztune stop` elsewhere, into orders.
class InterruptHandler {
public:
    /// Both must outlive this.
    InterruptHandler(const Spec& spec, const StudyLock& lock) : spec_(&spec), lock_(&lock) {}

    LoopAction poll();

    [[nodiscard]] bool stop_requested() const { return stop_requested_; }
    [[nodiscard]] bool cancelling() const { return cancelling_since_.has_value(); }

private:
    const Spec* spec_;
    const StudyLock* lock_;
    bool stop_requested_ = false;
    std::optional<Clock::time_point> cancelling_since_;
    int interrupts_ = 0;
};

} // namespace ztune
