#include "cli/interrupt_handler.hpp"

#include "io/log.hpp"
#include "io/signals.hpp"

namespace ztune {

LoopAction InterruptHandler::poll() {
    stop_requested_ = lock_->is_release_requested();
    if (stop_requested_ || received_stop_signal() == 0 ||
        spec_->on_interrupt == OnInterrupt::detach) {
        return stop_requested_ || received_stop_signal() != 0 ? LoopAction::detach
                                                              : LoopAction::proceed;
    }
    if (!cancelling_since_) {
        log_advice("Interrupted; cancelling the jobs. Press Ctrl-C again to leave them.");
        cancelling_since_ = Clock::now();
    }
    // Wrappers and CI runners repeat a signal, or follow it with another; only a person insists.
    if (Clock::now() - *cancelling_since_ < std::chrono::milliseconds(200)) {
        interrupts_ = interrupt_count();
    }
    return interrupt_count() > interrupts_ ? LoopAction::detach : LoopAction::cancel;
}

} // namespace ztune
