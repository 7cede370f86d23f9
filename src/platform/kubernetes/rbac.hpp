#pragma once

#include "core/base_job.hpp"
#include "platform/kubernetes/settings.hpp"
#include "spec/spec.hpp"

namespace ztune::kube {

/// One verb that a study uses on one resource.
struct Permission {
    std::string group;
    /// Such as `pods/log`.
    std::string resource;
    std::string verb;
    /// Empty for a resource of the whole cluster.
    std::string name_space;
    /// What happens without it; empty if the study cannot run.
    std::string if_denied;
};

std::vector<Permission> required_permissions(const Spec& spec, const KubernetesSettings& settings,
                                             const BaseJob& base);

/// YAML documents: a Role for each namespace, and a ClusterRole if need be.
std::string role_manifests(const std::vector<Permission>& rights);

} // namespace ztune::kube
