#pragma once

#include "backend/base_job.hpp"
#include "spec/spec.hpp"

namespace ztune::kube {

/// Reads the job from the cluster or from its file, without what belongs to the original alone.
BaseJob load_base_job(const KubernetesSettings& settings);

} // namespace ztune::kube
