#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

constexpr std::string_view study_label = "ztune/study";
constexpr std::string_view queue_label = "kueue.x-k8s.io/queue-name";
/// This label holds `JobRef::origin`.
constexpr std::string_view origin_label = "ztune/origin";

/// Returns the job without its status and without the fields that tie it to its server, owner or
/// deployment tool. The name is kept.
Json strip_identity(const JobKind& kind, const Json& job);

/// Applies the kind's overrides. Returns a description of each change that `fields` (the spec's
/// `patch.fields`) does not undo.
Strings apply_trial_overrides(const JobKind& kind, Json& job, const Json& fields);

/// Returns whether the overrides still hold, so that the job fails at its first crash and keeps its
/// pods.
bool satisfies_overrides(const JobKind& kind, const Json& job);

/// Returns a warning for each part of a base job that is likely to go wrong in a copy.
Strings clone_warnings(const JobKind& kind, const Json& job);

/// Returns a patched job with the trial's name, and with ztune's labels on the job and its pods.
Json add_identity(const JobKind& kind, Json job, const JobRef& ref, const std::string& study_id,
                  const std::string& name_space);

/// Returns a patched base job that is not suspended, and that the user can create alongside the
/// source job. `name_space` may be empty.
Json as_exported_job(const JobKind& kind, Json job, const std::string& name,
                     const std::string& name_space);

/// Returns a label selector that matches the pods of a study's jobs. A TrainJob cannot always label
/// its pods, so for that kind the selector matches the pods of every JobSet.
std::string pod_selector(const JobKind& kind, const std::string& study_id);

} // namespace ztune::kube
