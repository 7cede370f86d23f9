#pragma once

#include "patch/isolation/isolation.hpp"
#include "platform/cloud/job_schema.hpp"

namespace ztune::cloud {

/// Makes each of the job's `shared_fields` the run's own, and adds what it did to `result`. Throws
/// `Error`, with the line to add to the spec, for one that cannot be separated.
void isolate_fields(const JobSchema& dialect, const isolation::RunSettings& request, Json& job,
                    isolation::IsolationResult& result);

} // namespace ztune::cloud
