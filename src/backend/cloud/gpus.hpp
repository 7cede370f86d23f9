#pragma once

#include <string>

namespace ztune::cloud {

/// How many GPUs one machine of this type has; 0 for a type that is not known.
int gpus_of_aws_instance(const std::string& type);
int gpus_of_azure_size(const std::string& size);

} // namespace ztune::cloud
