#pragma once

#include <string>

namespace ztune::cloud {

/// How many GPUs one machine of this type has; 0 for a type that is not known.
int aws_gpu_count(const std::string& type);
int azure_gpu_count(const std::string& size);

} // namespace ztune::cloud
