#pragma once

#include "patch/isolation/job_host.hpp"

namespace ztune::kube {

/// Returns the mounts on which the job's files outlast it and are seen by other jobs.
isolation::SharedStorage persistent_storage(const Json& job, const std::string& job_name);

/// Returns the `envFrom` entries of the job's containers that name a ConfigMap.
std::vector<Json> config_map_sources(const Json& job);

/// Returns the `workingDir` that the job's containers agree on, or empty.
std::string common_working_dir(const Json& job);

} // namespace ztune::kube
