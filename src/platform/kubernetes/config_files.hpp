#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// The folder in which a trial's containers find its rendered files.
constexpr std::string_view files_folder = "/ztune/files";

inline std::string config_map_name(const std::string& job) {
    return job + "-files";
}

/// Mounts the ConfigMap read-only at `files_folder` in every container and init container of the
/// job. Throws `Error` if another volume is mounted there, or a TrainJob's pods are not known.
void mount_files(const JobKind& kind, Json& job, const std::string& config_map);

} // namespace ztune::kube
