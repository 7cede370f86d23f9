#include "study/patience.hpp"

#include "util/error.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 15s;
constexpr Duration longest_gap = 90s;
constexpr Duration short_outage = 10s;
constexpr Duration long_outage = 10min;

} // namespace

Duration Patience::after(const Fault& fault, Time now, bool never_answered) {
    if (fault.kind == Fault::Kind::over_quota) {
        log_note("waiting for quota");
        last_.reset();
    } else {
        tried_for_ += std::clamp<Duration>(now - last_.value_or(now), 0s, longest_gap);
        last_ = now;
        if (fault.kind != Fault::Kind::passing ||
            tried_for_ >= (never_answered ? short_outage : long_outage)) {
            throw Unavailable(fault.message);
        }
        if (tried_for_ >= short_outage && !std::exchange(told_, true)) {
            log_warning(fault.message + "; still trying");
        }
    }
    pause_ = std::clamp(2 * pause_, first_pause, longest_pause);
    return pause_;
}

} // namespace ztune
