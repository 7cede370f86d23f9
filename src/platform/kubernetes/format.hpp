#pragma once

#include "patch/job_format.hpp"
#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// Each container of each pod template is a slot, and so is a TrainJob's `spec.trainer`.
class KubernetesFormat : public JobFormat {
public:
    /// `container` is the spec's, or empty.
    KubernetesFormat(const JobKind& kind, std::string container)
        : kind_(&kind), container_(std::move(container)) {}

    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& slots, Json& job) const override;

private:
    const JobKind* kind_;
    std::string container_;
};

/// The container of a pod, or of a pod template, that runs the program: the one that is `wanted`,
/// else the kind's usual one, else the only one, else kubectl's default, else for MPI the first.
/// Empty if there is none.
std::string main_container(const JobKind& kind, const Json& pod, const std::string& wanted);

} // namespace ztune::kube
