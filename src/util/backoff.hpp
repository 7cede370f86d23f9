#pragma once

#include "util/time.hpp"

#include <algorithm>
#include <cstdint>
#include <random>

namespace ztune {

/// Pauses that double from a quarter of a second to fifteen. Each is cut by up to a half at random,
/// so that clients which failed together do not come back together.
class Backoff {
public:
    explicit Backoff(std::uint64_t seed) : random_(static_cast<std::uint32_t>(seed)) {}

    Duration next() {
        ceiling_ = std::clamp(2 * ceiling_, min_delay, max_delay);
        const auto cut = static_cast<Duration::rep>(random_()) % (ceiling_.count() / 2);
        return ceiling_ - Duration(cut);
    }
    void reset() { ceiling_ = {}; }

private:
    static constexpr Duration min_delay = std::chrono::milliseconds(250);
    static constexpr Duration max_delay = std::chrono::seconds(15);

    std::minstd_rand random_;
    Duration ceiling_{};
};

} // namespace ztune
