#pragma once

#include "platform/kubernetes/status.hpp"

namespace ztune::kube {

/// Whether the job has ended, by what it and its pods show. If so, it sets how in `sighting`.
/// `pods` are in rank order, and `witness` is that of an earlier sighting.
bool detect_job_end(const JobKind& kind, const Json& job, const PodLayout& layout,
                    const std::vector<Pod>& pods, const std::string& witness,
                    KubeJobSnapshot& sighting);

/// A pod that was running when its node stopped reporting.
std::optional<Failure> unreachable_node_failure(const std::vector<Pod>& pods);

} // namespace ztune::kube
