#pragma once

#include "util/json.hpp"

namespace ztune::kube {

// A TrainJob's pods are described by its runtime. So that a job can be understood by itself, an
// outline of the runtime travels with it, in this annotation.
constexpr std::string_view runtime_annotation = "ztune/runtime";

/// The field by which a TrainJob changes its runtime's pods, in Trainer 2.2 on, 2.1 and 2.0.
constexpr std::string_view patch_fields = "runtimePatches podTemplateOverrides podSpecOverrides";

/// Writes into the job the runtime's outline, and the command and args that it inherits.
/// `patch_field` is the server's, or empty. `templated` is that of the base job.
void embed_runtime(Json& job, const Json& runtime, const std::string& patch_field, bool templated);

/// The outline: `mlPolicy`, `patchField` and a JobSet's `spec` with little but names and sizes.
/// Null if the runtime could not be read, or the job now names another.
Json runtime_outline(const Json& job);

/// The spec of the JobSet that the job makes, in outline. Where its runtime is not known it is
/// taken to be a stock one, with the `roles` that have been seen.
Json job_set_of(const Json& job, Strings roles);

/// What a runtime's replicated job is for, such as "trainer"; empty if it does not say.
const std::string& ancestor_step(const Json& replicated_job);

/// Where the job changes the pods of its runtime's job `role`, made if missing. `field` is one of
/// `patch_fields`. The patch has the form of a pod template, or in Trainer 2.0 of a pod's spec.
Json& pod_patch(Json& job, const std::string& field, const std::string& role);

/// Removes what Kueue or ztune added to the original's patches.
void drop_foreign_patches(const Json& original, Json& clone);

} // namespace ztune::kube
