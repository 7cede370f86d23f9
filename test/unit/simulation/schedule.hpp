#pragma once

#include "simulation/fake_backend.hpp"

namespace ztune::simulation {

/// One simulated study. The seed chooses its settings and everything that happens to it.
struct Schedule {
    int seed = 0;
    /// Scales the probability of every fault: 0 means none, and 1 is the usual rate.
    double fault_rate = 1;
    /// The number of the write or request at which the process crashes, unless it is negative.
    long crash_at = -1;
    InjectedBug bug = InjectedBug::none;
    /// See `FakeCluster::is_managed_service`.
    bool managed_service = false;
};

struct SimulationResult {
    /// The first invariant that was violated, or empty.
    std::string violation;
    /// The state of the cluster and the databases after the violation.
    std::string state_dump;
    /// The number of writes and requests at which the process could have crashed.
    long crash_points = 0;
};

/// Runs a study to its end with the real loop and store, in one simulated process after another.
SimulationResult simulate(const Schedule& schedule, FaultCounts& counts);

} // namespace ztune::simulation
