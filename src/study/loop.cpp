#include "study/loop.hpp"

namespace ztune {

bool run_loop(Study& study, Backend& backend, const std::function<Time()>& now,
              const std::function<Order()>& order) {
    constexpr Duration longest_wait = std::chrono::milliseconds(500);
    for (Order wanted = order(); wanted != Order::leave; wanted = order()) {
        if (wanted == Order::cancel) {
            study.cancel();
        }
        study.advance(now());
        if (study.is_over()) {
            return true;
        }
        for (const Event& event : backend.wait(std::min(study.idle_time(now()), longest_wait))) {
            study.handle(event, now());
        }
    }
    return false;
}

} // namespace ztune
