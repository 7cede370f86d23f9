#pragma once

#include "backend/kubernetes/waiting.hpp"

namespace ztune::kube {

/// What the answer to a query says of a job's wait. `list` holds events or Kueue's Workloads.
Wait wait_in(const Query& query, const Json& list);

} // namespace ztune::kube
