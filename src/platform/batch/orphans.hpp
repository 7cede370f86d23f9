#pragma once

#include "platform/orphans.hpp"

namespace ztune::batch {

/// Compares the jobs' folders with the user's jobs in the scheduler.
std::vector<Orphan> find_orphans(const BatchSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query);

} // namespace ztune::batch
