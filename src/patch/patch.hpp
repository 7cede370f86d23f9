#pragma once

#include "patch/job_format.hpp"
#include "spec/spec.hpp"

namespace ztune {

struct PatchResult {
    Json job;
    Strings warnings;
};

/// Returns the job for one trial. It fills the templates in `base` if that is `templated`, and then
/// applies `fields`, `env` and `command`. Throws `Error` for an edit that cannot be made.
PatchResult apply_patch(const Patch& patch, const JobFormat& format, const Json& base,
                        bool templated, const Scope& scope);

} // namespace ztune
