#pragma once

#include "patch/job_format.hpp"
#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// Treats each container of each pod template as one process, and also a TrainJob's `spec.trainer`.
class KubernetesFormat : public JobFormat {
public:
    /// `container` is the spec's setting, and may be empty.
    KubernetesFormat(const JobKind& kind, std::string container)
        : kind_(&kind), container_(std::move(container)) {}

    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override;
    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override;

private:
    const JobKind* kind_;
    std::string container_;
};

/// Returns the name of the container that runs the program in a pod or pod template, or an empty
/// string. The candidates, in order, are `wanted`, the kind's default, the only container,
/// kubectl's default and, for MPI, the first container.
std::string main_container(const JobKind& kind, const Json& pod, const std::string& wanted);

} // namespace ztune::kube
