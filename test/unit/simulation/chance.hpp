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
using Tally = std::map<std::string, long>;

/// Decides, from a seed, everything that goes wrong in one schedule.
class Chance {
public:
    /// `trouble` scales every risk. The process also dies at the point numbered `fatal_point`.
    Chance(int seed, double trouble, long fatal_point, Tally& tally)
        : random_(seed, 1), trouble_(trouble), fatal_point_(fatal_point), tally_(&tally) {}

    bool strikes(const char* what, double risk) {
        const bool struck = random_.uniform() < risk * trouble_;
        if (struck) {
            ++(*tally_)[what];
        }
        return struck;
    }

    /// Each write to the database and each side of a call is such a point.
    bool dies_here(const char* what, double risk) {
        dead_ = dead_ || points_++ == fatal_point_ || strikes(what, risk);
        return dead_;
    }
    void revive() { dead_ = false; }
    [[nodiscard]] long points() const { return points_; }

    std::size_t below(std::size_t count) { return random_.below(count); }
    Duration up_to(Duration longest) {
        return Duration(below(static_cast<std::size_t>(longest.count())));
    }

private:
    Random random_;
    double trouble_;
    long fatal_point_;
    Tally* tally_;
    long points_ = 0;
    bool dead_ = false;
};

} // namespace ztune::simulation
