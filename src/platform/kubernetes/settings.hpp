#pragma once

#include <filesystem>

namespace ztune {

/// The settings of `job.kubernetes`. An empty string or path means the default.
struct KubernetesSettings {
    std::string name;
    std::filesystem::path file;
    std::string kind;
    std::string name_space;
    std::string submit_name_space;
    std::string context;
    std::filesystem::path kubeconfig;
    std::string container;
};

} // namespace ztune
