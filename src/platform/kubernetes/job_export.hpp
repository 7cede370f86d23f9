#pragma once

#include "platform/job_export.hpp"

namespace ztune::kube {

/// For `kubectl create`: the job, after the ConfigMap of its files if it has any.
std::string export_manifests(const KubernetesSettings& settings, const BaseJob& base,
                             const std::string& name, const Submission& submission,
                             Strings& warnings);

} // namespace ztune::kube
