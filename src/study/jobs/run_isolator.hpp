#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// Edits a run's job and its files, and sets its `outputs`. `parallel` is the maximum number of
/// jobs that run at once. Throws `Error` if a shared resource cannot be isolated, or `Unavailable`.
isolation::IsolationResult isolate_run(const Spec& spec, const JobFormat& format,
                                       InputCache& inputs, Submission& submission, int trial,
                                       const Run& run, int parallel);

/// Returns `objective.exec`, with each path inside an output of the base job redirected to the
/// run's output.
Hook hook_with_run_outputs(const Spec& spec, const std::string& job_name, const Strings& outputs);

} // namespace ztune
