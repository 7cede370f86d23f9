#include "cli/orders.hpp"

#include "util/log.hpp"
#include "util/signals.hpp"

namespace ztune {

Order Orders::next() {
    handed_over_ = lock_->is_wanted();
    if (handed_over_ || interruption() == 0 || spec_->on_interrupt == OnInterrupt::detach) {
        return handed_over_ || interruption() != 0 ? Order::leave : Order::go_on;
    }
    if (!cancelling_since_) {
        log_advice("Interrupted; cancelling the jobs. Press Ctrl-C again to leave them.");
        cancelling_since_ = Clock::now();
    }
    // Wrappers and CI runners repeat a signal, or follow it with another; only a person insists.
    if (Clock::now() - *cancelling_since_ < std::chrono::milliseconds(200)) {
        interrupts_ = interrupt_count();
    }
    return interrupt_count() > interrupts_ ? Order::leave : Order::cancel;
}

} // namespace ztune
