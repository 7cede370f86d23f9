#pragma once

#include "backend/kubernetes/kinds.hpp"
#include "patch/slot.hpp"

namespace ztune::kube {

/// Each container of each pod template is a slot, and so is a TrainJob's `spec.trainer`.
class Format : public JobFormat {
public:
    /// `container` is the spec's, or empty.
    Format(const Kind& kind, std::string container)
        : kind_(&kind), container_(std::move(container)) {}

    [[nodiscard]] std::vector<Slot> slots(const Json& job) const override;
    void store(const std::vector<Slot>& slots, Json& job) const override;

private:
    const Kind* kind_;
    std::string container_;
};

/// The container of a pod, or of a pod template, that runs the program: the one that is `wanted`,
/// else the kind's usual one, else the only one, else kubectl's default, else for MPI the first.
/// Empty if there is none.
std::string main_container(const Kind& kind, const Json& pod, const std::string& wanted);

} // namespace ztune::kube
