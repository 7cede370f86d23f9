#pragma once

#include "platform/orphans.hpp"

namespace ztune::cloud {

/// Lists the service's jobs by their label or tag.
std::vector<Orphan> find_orphans(const CloudSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query);

} // namespace ztune::cloud
