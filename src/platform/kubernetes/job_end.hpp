#pragma once

#include "platform/kubernetes/status.hpp"

namespace ztune::kube {

/// Returns whether the job and its pods show that the job has ended, and if so records how in
/// `snapshot`. `pods` are in rank order, and `running_pods` comes from the previous snapshot.
bool detect_job_end(const JobKind& kind, const Json& job, const PodLayout& layout,
                    const std::vector<Pod>& pods, const std::string& running_pods,
                    KubeJobSnapshot& snapshot);

/// Returns a failure if a pod was running when its node stopped reporting.
std::optional<Failure> unreachable_node_failure(const std::vector<Pod>& pods);

} // namespace ztune::kube
