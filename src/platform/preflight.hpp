#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// What a back end can tell of a trial without running it. Each text is one finding.
struct PreflightResult {
    Strings passed;
    Strings warnings;
    Strings errors;
    /// Manifests that grant the least rights that the spec needs; empty where it needs none.
    std::string rbac_manifests;
};

/// Changes nothing. Throws `Unavailable` if the back end cannot be asked.
PreflightResult preflight(const Spec& spec, const BaseJob& base, const std::string& study_id,
                          const JobRef& job, const Submission& submission);

} // namespace ztune
