#pragma once

#include "simulation/client.hpp"

namespace ztune::simulation {

/// The seed chooses the study's settings, and all that happens to it.
struct Schedule {
    int seed = 0;
    /// 0 for none, 1 for the usual amount.
    double trouble = 1;
    /// The process dies at this write or call, if it is not negative.
    long fatal_point = -1;
    Planted planted = Planted::nothing;
};

struct Outcome {
    /// The first promise that was broken; empty if none was.
    std::string violation;
    /// How things stood then.
    std::string scene;
    /// The writes and calls at which the process could have died.
    long points = 0;
};

/// Runs a study to its end with the shipped loop and store, as one process after another.
Outcome simulate(const Schedule& schedule, Tally& tally);

} // namespace ztune::simulation
