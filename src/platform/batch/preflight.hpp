#pragma once

#include "platform/preflight.hpp"

namespace ztune::batch {

/// Asks the scheduler, and has it try the job where it can.
PreflightResult preflight(const BatchSettings& settings, const BaseJob& base, const JobRef& job,
                          const Submission& submission);

} // namespace ztune::batch
