#include "study/event_loop.hpp"

#include "study/retry_policy.hpp"

namespace ztune {

bool run_loop(StateMachine& machine, Backend& backend, const TimeSource& now,
              const std::function<LoopAction()>& next_action,
              const std::function<Duration()>& refresh_display) {
    constexpr Duration max_wait = std::chrono::milliseconds(500);
    bool done = false;
    try {
        for (LoopAction action = next_action(); action != LoopAction::detach;
             action = next_action()) {
            if (action == LoopAction::cancel) {
                machine.cancel();
            }
            machine.advance(now());
            done = machine.is_done();
            if (done) {
                break;
            }
            const Duration limit =
                refresh_display ? std::min(refresh_display(), max_wait) : max_wait;
            const Duration idle = std::max(machine.idle_time(now()), Duration::zero());
            for (const Event& event : backend.wait(std::min(idle, limit))) {
                machine.handle_event(event, now());
            }
        }
    } catch (const BackendDown&) {
        machine.checkpoint(now());
        throw;
    }
    machine.checkpoint(now());
    return done;
}

bool run_until_interrupted(StateMachine& machine, Backend& backend, const TimeSource& now,
                           const InterruptCheck& interrupted) {
    run_loop(machine, backend, now, [&] {
        return machine.is_done() || interrupted() ? LoopAction::detach : LoopAction::proceed;
    });
    return machine.is_done();
}

} // namespace ztune
