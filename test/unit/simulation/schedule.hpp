#pragma once

#include "simulation/fake_backend.hpp"

namespace ztune::simulation {

/// The seed chooses the study's settings, and all that happens to it.
struct Schedule {
    int seed = 0;
    /// 0 for none, 1 for the usual amount.
    double fault_rate = 1;
    /// The process dies at this write or call, if it is not negative.
    long crash_at = -1;
    InjectedBug bug = InjectedBug::none;
    /// See `FakeCluster::is_managed_service`.
    bool managed_service = false;
};

struct SimulationResult {
    /// The first promise that was broken; empty if none was.
    std::string violation;
    /// How things stood then.
    std::string state_dump;
    /// The writes and calls at which the process could have died.
    long crash_points = 0;
};

/// Runs a study to its end with the shipped loop and store, as one process after another.
SimulationResult simulate(const Schedule& schedule, FaultCounts& tally);

} // namespace ztune::simulation
