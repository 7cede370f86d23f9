#include "study/event_loop.hpp"

namespace ztune {

bool run_loop(Study& study, Backend& backend, const std::function<Time()>& now,
              const std::function<LoopAction()>& order, const std::function<Duration()>& show) {
    constexpr Duration longest_wait = std::chrono::milliseconds(500);
    bool over = false;
    try {
        for (LoopAction wanted = order(); wanted != LoopAction::detach; wanted = order()) {
            if (wanted == LoopAction::cancel) {
                study.cancel();
            }
            study.advance(now());
            over = study.is_done();
            if (over) {
                break;
            }
            const Duration longest = show ? std::min(show(), longest_wait) : longest_wait;
            for (const Event& event : backend.wait(std::min(study.idle_time(now()), longest))) {
                study.handle_event(event, now());
            }
        }
    } catch (const BackendDown&) {
        study.checkpoint(now());
        throw;
    }
    study.checkpoint(now());
    return over;
}

} // namespace ztune
