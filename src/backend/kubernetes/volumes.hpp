#pragma once

#include "patch/isolation/site.hpp"
#include "patch/shared_paths.hpp"

namespace ztune::kube {

/// Where both jobs mount the same volume, which outlasts their pods, to write to it.
Storage shared_storage(const Json& job, const Json& other);

/// Returns the mounts on which the job's files outlast it and are seen by other jobs.
isolation::Storage lasting_storage(const Json& job, const std::string& job_name);

/// Returns the `envFrom` entries of the job's containers that name a ConfigMap.
std::vector<Json> config_map_sources(const Json& job);

/// Returns the `workingDir` that the job's containers agree on, or empty.
std::string working_folder(const Json& job);

} // namespace ztune::kube
