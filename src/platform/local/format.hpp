#pragma once

#include "patch/job_format.hpp"

namespace ztune::local {

/// A local job is `{"command", "env", "workdir"}`. A variable that is `false` is unset.
class LocalFormat : public JobFormat {
public:
    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override;
};

} // namespace ztune::local
