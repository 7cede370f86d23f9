#pragma once

#include "patch/shared_paths.hpp"

namespace ztune::kube {

/// Where both jobs mount the same volume, which outlasts their pods, to write to it.
Storage shared_storage(const Json& job, const Json& other);

} // namespace ztune::kube
