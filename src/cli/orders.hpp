#pragma once

#include "store/study_lock.hpp"
#include "study/loop.hpp"

namespace ztune {

/// Turns signals, and a `ztune stop` elsewhere, into orders.
class Orders {
public:
    /// Both must outlive this.
    Orders(const Spec& spec, const StudyLock& lock) : spec_(&spec), lock_(&lock) {}

    Order next();

    [[nodiscard]] bool handed_over() const { return handed_over_; }
    [[nodiscard]] bool cancelling() const { return cancelling_since_.has_value(); }

private:
    const Spec* spec_;
    const StudyLock* lock_;
    bool handed_over_ = false;
    std::optional<Clock::time_point> cancelling_since_;
    int interrupts_ = 0;
};

} // namespace ztune
