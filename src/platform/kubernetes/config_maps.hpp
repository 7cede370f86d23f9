#pragma once

#include "platform/input_reader.hpp"
#include "platform/kubernetes/settings.hpp"

namespace ztune::kube {

/// Reads the ConfigMaps that a job mounts or takes variables from. A path is `NAME/KEY`, or `NAME`
/// for all the variables of an `envFrom`. Secrets are never read.
std::unique_ptr<InputReader> config_map_reader(const KubernetesSettings& settings,
                                               const BaseJob& base);

} // namespace ztune::kube
