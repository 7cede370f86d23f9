#pragma once

#include "platform/kubernetes/connection.hpp"
#include "platform/platform.hpp"

namespace ztune::kube {

/// Fills in what the pods of `original.job` have printed so far, or else why that cannot be had.
/// `container` is the spec's, or empty.
void read_source_logs(const Connection& connection, const std::string& container,
                      SourceJob& original);

} // namespace ztune::kube
