#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// Those of a job's pods that ran its program, in rank order, going by their names alone.
Strings rank_pod_names(const Json& job, const std::string& job_name, const Strings& pods);

} // namespace ztune::kube
