#pragma once

#include "backend/base_job.hpp"
#include "patch/slot.hpp"
#include "spec/spec.hpp"

namespace ztune::local {

/// A local job is `{"command", "env", "workdir"}`. A variable that is `false` is unset.
class Format : public JobFormat {
public:
    [[nodiscard]] std::vector<Slot> slots(const Json& job) const override;
    void store(const std::vector<Slot>& slots, Json& job) const override;
};

BaseJob load_base_job(const LocalSettings& settings);

} // namespace ztune::local
