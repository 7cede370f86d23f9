#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

constexpr std::string_view study_label = "ztune/study";
constexpr std::string_view queue_label = "kueue.x-k8s.io/queue-name";
/// Holds `JobRef::origin`.
constexpr std::string_view origin_label = "ztune/origin";

/// The job without its status and without what ties it to its server, owner or deployment tool.
/// Its name stays.
Json strip_identity(const JobKind& kind, const Json& job);

/// Applies the kind's overrides, and lists those that changed something and that `fields` does
/// not set back.
Strings apply_trial_overrides(const JobKind& kind, Json& job, const Json& fields);

/// Whether a job still fails at its first crash and keeps its pods, as those overrides make it.
bool satisfies_overrides(const JobKind& kind, const Json& job);

/// What in a base job is likely to go wrong in a copy of it.
Strings clone_warnings(const JobKind& kind, const Json& job);

/// A patched job as it is submitted: with its own name, and ztune's labels on it and its pods.
Json add_identity(const JobKind& kind, Json job, const JobRef& ref, const std::string& study_id,
                  const std::string& name_space);

/// A patched base job as one that its owner can create beside the original, and that is not
/// suspended. `name_space` may be empty.
Json as_exported_job(const JobKind& kind, Json job, const std::string& name,
                     const std::string& name_space);

/// A label selector that takes in the pods of a study's jobs. A TrainJob cannot always label its
/// pods, so for that kind it takes in those of every JobSet.
std::string pod_selector(const JobKind& kind, const std::string& study_id);

} // namespace ztune::kube
