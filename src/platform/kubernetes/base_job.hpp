#pragma once

#include "platform/kubernetes/connection.hpp"
#include "platform/kubernetes/settings.hpp"
#include "platform/platform.hpp"

namespace ztune::kube {

/// Connects to the base job's namespace. `manifest` is null unless the base job is a file.
Connection connect_to_base_namespace(const KubernetesSettings& settings, const Json& manifest);

SourceJob read_source_job(const KubernetesSettings& settings, bool with_logs);

} // namespace ztune::kube
