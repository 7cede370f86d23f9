#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// Applies isolation to the jobs of one study.
class RunIsolator {
public:
    /// All arguments must outlive this object.
    RunIsolator(const Spec& spec, const BaseJob& base, const JobFormat& format);

    /// Edits the job and its files, and sets its `outputs`. `parallel` is the maximum number of
    /// jobs that run at once. Throws `Error` if a shared resource cannot be isolated, or
    /// `Unavailable`.
    isolation::IsolationResult isolate(Submission& submission, int trial, const Run& run,
                                       int parallel) const;

private:
    void check_objective_hook(const isolation::IsolationResult& result, int trial) const;

    const Spec* spec_;
    const JobFormat* format_;
    mutable InputCache inputs_;
};

/// Returns `objective.exec`, with each path inside an output of the base job redirected to the
/// run's output.
Hook hook_with_run_outputs(const Spec& spec, const std::string& job_name, const Strings& outputs);

} // namespace ztune
