#pragma once

#include "platform/orphans.hpp"

namespace ztune::kube {

/// Lists the jobs of the base job's kind and namespace by their label.
std::vector<Orphan> find_orphans(const KubernetesSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query);

} // namespace ztune::kube
