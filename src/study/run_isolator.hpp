#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// Applies isolation to the jobs of one study.
class RunIsolator {
public:
    /// All three must outlive this.
    RunIsolator(const Spec& spec, const BaseJob& base, const JobFormat& format);

    /// Edits the job and its files, and sets its `outputs`. `parallel` is the most jobs that run at
    /// once. Throws `Error` for something shared that cannot be separated, or `Unavailable`.
    isolation::IsolationResult isolate(Submission& submission, int trial, const Run& run,
                                       int parallel) const;

private:
    void check_objective_hook(const isolation::IsolationResult& result, int trial) const;

    const Spec* spec_;
    const JobFormat* format_;
    mutable InputCache inputs_;
};

/// Returns `objective.exec` with each path that lies in an output of the base job moved to the
/// run's own.
Hook hook_with_run_outputs(const Spec& spec, const std::string& job_name, const Strings& outputs);

} // namespace ztune
