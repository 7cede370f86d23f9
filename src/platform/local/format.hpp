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

/// With null for a variable that is unset, and no empty `env`.
Json to_spec_form(Json job);

} // namespace ztune::local
