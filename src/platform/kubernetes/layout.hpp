#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// The pods that a job should have in one role.
struct PodGroup {
    /// In lower case, as its pods' label has it.
    std::string role;
    PodPurpose purpose = PodPurpose::rank;
    /// Those that run together, and all.
    std::size_t parallelism = 0;
    std::size_t completions = 0;
    /// How many of them, from the first, must succeed for the job to.
    std::size_t required_pods = 0;
    /// The batch Jobs of the job's own that make them.
    std::size_t job_count = 0;
    /// How many groups of ranks must have ended, one after another, before it starts.
    int stage = 0;

    /// Whether the job has started only once these pods have.
    [[nodiscard]] bool gates_start() const {
        return purpose != PodPurpose::initializer && stage == 0;
    }
};

struct PodLayout {
    /// In rank order, with the ranks first.
    std::vector<PodGroup> groups;
    /// One of the deciders is enough.
    bool any_success_suffices = false;

    /// The pods that run when the job has started.
    [[nodiscard]] std::size_t initial_pod_count() const;
    [[nodiscard]] std::size_t rank_count() const;
    [[nodiscard]] std::size_t required_pod_count() const;
};

/// `pods` tell the roles of a TrainJob whose runtime is not known.
PodLayout layout_of(const JobKind& kind, const Json& job,
                    const std::vector<const Json*>& pods = {});

} // namespace ztune::kube
