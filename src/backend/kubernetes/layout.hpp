#pragma once

#include "backend/kubernetes/kinds.hpp"

namespace ztune::kube {

/// The pods that a job should have in one role.
struct Group {
    /// In lower case, as its pods' label has it.
    std::string role;
    Part part = Part::rank;
    /// Those that run together, and all.
    std::size_t at_once = 0;
    std::size_t in_all = 0;
    /// How many of them, from the first, must succeed for the job to.
    std::size_t deciders = 0;
    /// The batch Jobs of the job's own that make them.
    std::size_t jobs = 0;
    /// How many groups of ranks must have ended, one after another, before it starts.
    int stage = 0;

    /// Whether the job has started only once these pods have.
    [[nodiscard]] bool opens() const { return part != Part::initializer && stage == 0; }
};

struct Layout {
    /// In rank order, with the ranks first.
    std::vector<Group> groups;
    /// One of the deciders is enough.
    bool any_decides = false;

    /// The pods that run when the job has started.
    [[nodiscard]] std::size_t at_once() const;
    [[nodiscard]] std::size_t ranks() const;
    [[nodiscard]] std::size_t deciders() const;
};

/// `pods` tell the roles of a TrainJob whose runtime is not known.
Layout layout_of(const Kind& kind, const Json& job, const std::vector<const Json*>& pods = {});

} // namespace ztune::kube
