#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// The pods that a job should have in one role.
struct PodGroup {
    /// The role in lower case, as in the pods' label.
    std::string role;
    PodPurpose purpose = PodPurpose::rank;
    /// The number of pods that run at once, and the total number.
    std::size_t parallelism = 0;
    std::size_t completions = 0;
    /// The job succeeds only if this many pods, counted from index 0, succeed.
    std::size_t required_pods = 0;
    /// The number of child batch Jobs that create these pods.
    std::size_t job_count = 0;
    /// The number of groups of ranks that must end, one after another, before this group starts.
    int stage = 0;

    /// Returns whether these pods must start before the job counts as started.
    [[nodiscard]] bool gates_start() const {
        return purpose != PodPurpose::initializer && stage == 0;
    }
};

struct PodLayout {
    /// The groups in rank order, with the ranks first.
    std::vector<PodGroup> groups;
    /// The job succeeds as soon as one required pod does.
    bool any_success_suffices = false;

    /// Returns the number of pods that run once the job has started.
    [[nodiscard]] std::size_t initial_pod_count() const;
    [[nodiscard]] std::size_t rank_count() const;
    [[nodiscard]] std::size_t required_pod_count() const;
};

/// `pods` are used to find the roles of a TrainJob whose runtime is unknown.
PodLayout layout_of(const JobKind& kind, const Json& job,
                    const std::vector<const Json*>& pods = {});

} // namespace ztune::kube
