#pragma once

#include "simulation/fault_injector.hpp"

namespace ztune::simulation {

/// While this lives, SQLite's own writes can meet a full disk, or be the last thing that the
/// process does: none after that one reaches the file, so the next process finds half a
/// transaction.
class FaultyDisk {
public:
    explicit FaultyDisk(FaultInjector& chance);
    FaultyDisk(const FaultyDisk&) = delete;
    FaultyDisk& operator=(const FaultyDisk&) = delete;
    FaultyDisk(FaultyDisk&&) = delete;
    FaultyDisk& operator=(FaultyDisk&&) = delete;
    ~FaultyDisk();
};

} // namespace ztune::simulation
