#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

#include <span>

namespace ztune::kube {

/// How the cluster took this pod away, if it did: by eviction, preemption or the loss of its node.
std::optional<Failure> disruption_of(const Pod& pod);

/// What went wrong first in these pods, as against what followed from that. A pod that was merely
/// deleted is left out.
std::optional<Failure> root_cause(std::span<const Pod> pods);

} // namespace ztune::kube
