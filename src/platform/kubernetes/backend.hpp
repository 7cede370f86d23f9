#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune::kube {

/// Runs a study's jobs in the cluster and namespace of its base job. Throws `Error` if no
/// kubeconfig leads there.
std::unique_ptr<Backend> open_backend(const KubernetesSettings& settings, const BaseJob& base,
                                      const std::string& study_id);

} // namespace ztune::kube
