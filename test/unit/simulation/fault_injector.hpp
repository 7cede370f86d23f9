#pragma once

#include "search/random.hpp"
#include "util/time.hpp"

#include <map>
#include <string>

namespace ztune::simulation {

/// Thrown to simulate that the process was killed.
struct Crash {};

/// Thrown when an invariant does not hold.
struct Violation {
    std::string what;
};

inline void expect(bool holds, std::string_view invariant) {
    if (!holds) {
        throw Violation{std::string(invariant)};
    }
}

/// How often each kind of fault was injected.
using FaultCounts = std::map<std::string, long>;

/// Decides, from a seed, everything that goes wrong in one schedule.
class FaultInjector {
public:
    /// `fault_rate` scales every probability. The process also crashes at the crash point whose
    /// number is `crash_at`.
    FaultInjector(int seed, double fault_rate, long crash_at, FaultCounts& counts)
        : random_(seed, 1), fault_rate_(fault_rate), crash_at_(crash_at), counts_(&counts) {}

    bool injects(const char* what, double probability) {
        const bool injected = random_.uniform() < probability * fault_rate_;
        if (injected) {
            ++(*counts_)[what];
        }
        return injected;
    }

    /// Marks a crash point. There is one at each database write, and before and after each request.
    bool crashes_here(const char* what, double probability) {
        crashed_ = crashed_ || crash_points_++ == crash_at_ || injects(what, probability);
        return crashed_;
    }
    void restart() { crashed_ = false; }
    [[nodiscard]] long crash_points() const { return crash_points_; }

    std::size_t below(std::size_t count) { return random_.below(count); }
    Duration up_to(Duration longest) {
        return Duration(below(static_cast<std::size_t>(longest.count())));
    }

private:
    Random random_;
    double fault_rate_;
    long crash_at_;
    FaultCounts* counts_;
    long crash_points_ = 0;
    bool crashed_ = false;
};

} // namespace ztune::simulation
