#pragma once

#include "simulation/fault_injector.hpp"
#include "util/non_copyable.hpp"

namespace ztune::simulation {

/// While this object exists, SQLite's writes can hit a full disk or a crash. After a crash, no
/// write reaches the file, so the next process finds half a transaction.
class FaultyDisk : NonCopyable {
public:
    explicit FaultyDisk(FaultInjector& faults);
    ~FaultyDisk();
};

} // namespace ztune::simulation
