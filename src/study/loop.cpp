#include "study/loop.hpp"

namespace ztune {

bool run_loop(Study& study, Backend& backend, const std::function<Time()>& now,
              const std::function<Order()>& order, const std::function<Duration()>& show) {
    constexpr Duration longest_wait = std::chrono::milliseconds(500);
    bool over = false;
    try {
        for (Order wanted = order(); wanted != Order::leave; wanted = order()) {
            if (wanted == Order::cancel) {
                study.cancel();
            }
            study.advance(now());
            over = study.is_over();
            if (over) {
                break;
            }
            const Duration longest = show ? std::min(show(), longest_wait) : longest_wait;
            for (const Event& event : backend.wait(std::min(study.idle_time(now()), longest))) {
                study.handle(event, now());
            }
        }
    } catch (const BackendDown&) {
        study.put_away(now());
        throw;
    }
    study.put_away(now());
    return over;
}

} // namespace ztune
