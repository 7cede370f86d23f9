#pragma once

#include "patch/job_format.hpp"
#include "spec/spec.hpp"

namespace ztune {

struct PatchResult {
    Json job;
    Strings warnings;
};

/// The job for one trial: `base` with its templates filled in, if it is `templated`, and then
/// `fields`, `env` and `command` applied. Throws `Error` for an edit that cannot be placed.
PatchResult apply_patch(const Patch& patch, const JobFormat& format, const Json& base,
                        bool templated, const Scope& scope);

} // namespace ztune
