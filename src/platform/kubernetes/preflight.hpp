#pragma once

#include "platform/preflight.hpp"

namespace ztune::kube {

/// Asks the server for each right, and has it take the job in a dry run.
PreflightResult preflight(const Spec& spec, const BaseJob& base, const std::string& study_id,
                          const JobRef& job, const Submission& submission);

} // namespace ztune::kube
