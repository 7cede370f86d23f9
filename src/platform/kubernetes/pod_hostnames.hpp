#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// Rewrites the host names of the job's own pods, such as `base-master-0` in MASTER_ADDR, for a
/// copy of the job that is called `name`. Only commands, arguments and variables are changed.
/// Returns whether there was such a host name.
bool rename_pod_hostnames(const JobKind& kind, Json& job, const std::string& name,
                          const std::string& name_space);

} // namespace ztune::kube
