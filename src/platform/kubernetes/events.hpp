#pragma once

#include "platform/kubernetes/pending_reason.hpp"

namespace ztune::kube {

/// What the answer to a query says of a job's wait. `list` holds events or Kueue's Workloads.
PendingReason parse_pending_reason(const PendingQuery& query, const Json& list);

} // namespace ztune::kube
