#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune::batch {

/// Runs jobs under Slurm or PBS.
std::unique_ptr<Backend> open_backend(const BatchSettings& settings, const BaseJob& base,
                                      const std::string& study_id, std::optional<Duration> timeout);

} // namespace ztune::batch
