#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune::cloud {

/// `spec` must outlive it.
std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                      const std::string& study_id);

} // namespace ztune::cloud
