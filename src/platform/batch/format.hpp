#pragma once

#include "patch/job_format.hpp"
#include "platform/batch/directives.hpp"

namespace ztune::batch {

/// A batch job is `{script, args, options, env}`. In `env`, false unsets a variable.
class BatchFormat : public JobFormat {
public:
    explicit BatchFormat(SchedulerKind kind) : kind_(kind) {}

    /// The script, then `options` and each directive as lists of words, for their templates' sake.
    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override;

private:
    SchedulerKind kind_;
};

/// Throws `Error` unless it has the shape of a batch job, and is one that can be a trial.
void check_job(SchedulerKind kind, const Json& job);

/// What runs the job's script; empty where it does not say.
Strings interpreter_of(SchedulerKind kind, const Json& job);
/// Of the variables that the job's `env` sets.
Strings exported_names(const Json& job);

/// The job's script with `first` and then its variables below the directives.
std::string script_text(SchedulerKind kind, const Json& job, const std::string& prelude = "");

} // namespace ztune::batch
