#pragma once

#include "core/base_job.hpp"
#include "patch/job_format.hpp"
#include "spec/spec.hpp"

namespace ztune::local {

/// A local job is `{"command", "env", "workdir"}`. A variable that is `false` is unset.
class LocalFormat : public JobFormat {
public:
    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& slots, Json& job) const override;
};

BaseJob load_base_job(const LocalSettings& settings);

/// Throws `Error` if a stored job's folder is gone, where every trial would fail.
void check_workdir(const BaseJob& base);

/// Throws `Error` unless a job from outside has the shape of ztune's own.
void check_job(const Json& job);

/// With null for a variable that is unset, and no empty `env`.
Json to_spec_form(Json job);

} // namespace ztune::local
