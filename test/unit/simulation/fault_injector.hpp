#pragma once

#include "search/random.hpp"
#include "util/time.hpp"

#include <map>
#include <string>

namespace ztune::simulation {

/// The process was killed.
struct Crash {};

/// A promise was broken.
struct Violation {
    std::string what;
};

inline void expect(bool holds, std::string_view promise) {
    if (!holds) {
        throw Violation{std::string(promise)};
    }
}

/// How often each kind of trouble struck.
using FaultCounts = std::map<std::string, long>;

/// Decides, from a seed, everything that goes wrong in one schedule.
class FaultInjector {
public:
    /// `trouble` scales every risk. The process also dies at the point numbered `fatal_point`.
    FaultInjector(int seed, double trouble, long fatal_point, FaultCounts& tally)
        : random_(seed, 1), fault_rate_(trouble), crash_at_(fatal_point), counts_(&tally) {}

    bool injects(const char* what, double risk) {
        const bool struck = random_.uniform() < risk * fault_rate_;
        if (struck) {
            ++(*counts_)[what];
        }
        return struck;
    }

    /// Each write to the database and each side of a call is such a point.
    bool crashes_here(const char* what, double risk) {
        crashed_ = crashed_ || crash_points_++ == crash_at_ || injects(what, risk);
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
