#pragma once

#include "util/time.hpp"

#include <algorithm>
#include <cstdint>
#include <random>

namespace ztune {

/// Exponential backoff from 250 ms to 15 s. Each delay is shortened at random by up to a half, so
/// that clients that failed together do not retry together.
class Backoff {
public:
    explicit Backoff(std::uint64_t seed) : random_(static_cast<std::uint32_t>(seed)) {}

    Duration next() {
        ceiling_ = std::clamp(2 * ceiling_, min_delay, max_delay);
        const auto jitter = static_cast<Duration::rep>(random_()) % (ceiling_.count() / 2);
        return ceiling_ - Duration(jitter);
    }
    void reset() { ceiling_ = {}; }

private:
    static constexpr Duration min_delay = std::chrono::milliseconds(250);
    static constexpr Duration max_delay = std::chrono::seconds(15);

    std::minstd_rand random_;
    Duration ceiling_{};
};

} // namespace ztune
