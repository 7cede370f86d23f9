#pragma once

#include "patch/job_format.hpp"
#include "platform/batch/directives.hpp"

namespace ztune::batch {

/// A batch job is `{script, args, options, env}`. In `env`, false unsets a variable.
class BatchFormat : public JobFormat {
public:
    explicit BatchFormat(SchedulerKind kind) : kind_(kind) {}

    /// Returns the script, then `options` and each directive as lists of words. Those lists count
    /// as processes only so that their templates get filled.
    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override;

private:
    SchedulerKind kind_;
};

/// Throws `Error` unless `job` is a well-formed batch job that can run as a trial.
void check_job(SchedulerKind kind, const Json& job);

/// Returns the command that runs the job's script, or nothing if the job does not name one.
Strings interpreter_of(SchedulerKind kind, const Json& job);
/// Returns the names of the variables that the job's `env` sets.
Strings exported_names(const Json& job);

/// Returns the job's script with `prelude` and the job's variables inserted after the directives.
std::string script_text(SchedulerKind kind, const Json& job, const std::string& prelude = "");

} // namespace ztune::batch
