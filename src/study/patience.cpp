#include "study/patience.hpp"

#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_gap = 90s;
constexpr Duration short_outage = 10s;
constexpr Duration long_outage = 10min;

} // namespace

Duration Patience::after(const Fault& fault, Time now, bool hurried) {
    tried_for_ += std::clamp<Duration>(now - last_.value_or(now), 0s, longest_gap);
    last_ = now;
    if (!fault.passes() || tried_for_ >= (hurried ? short_outage : long_outage)) {
        throw BackendDown(fault.message);
    }
    if (tried_for_ >= short_outage && !std::exchange(told_, true)) {
        log_warning(fault.message + "; still trying");
    }
    return backoff_.next();
}

void Patience::reset() {
    backoff_.reset();
    tried_for_ = {};
    last_.reset();
    told_ = false;
}

} // namespace ztune
