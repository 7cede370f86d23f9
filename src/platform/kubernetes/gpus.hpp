#pragma once

#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

/// The most GPUs that these pods hold, or held, at one time. One that has no node holds none.
int count_gpus(const PodLayout& layout, const std::vector<Pod>& pods);

} // namespace ztune::kube
