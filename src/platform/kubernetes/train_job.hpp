#pragma once

#include "util/json.hpp"

namespace ztune::kube {

// A TrainJob's pods are described by its runtime. This annotation holds an outline of the runtime,
// so that ztune can understand the job without reading the runtime again.
constexpr std::string_view runtime_annotation = "ztune/runtime";

/// The fields through which a TrainJob changes its runtime's pods, in Trainer 2.2 and later, 2.1
/// and 2.0 respectively.
constexpr std::string_view patch_fields = "runtimePatches podTemplateOverrides podSpecOverrides";

/// Stores the runtime's outline in the job, with the command and args that the job inherits.
/// `patch_field` is the field that the server supports, or empty. `templated` is
/// `BaseJob::templated`.
void embed_runtime(Json& job, const Json& runtime, const std::string& patch_field, bool templated);

/// Returns the outline, which has `mlPolicy`, `patchField` and a JobSet `spec` reduced to names and
/// sizes. Returns null if the runtime could not be read, or if the job now names another.
Json runtime_outline(const Json& job);

/// Returns an outline of the spec of the job's JobSet. An unknown runtime is assumed to be a stock
/// one with the given `roles`.
Json job_set_of(const Json& job, Strings roles);

/// Returns the step of a runtime's replicated job, such as "trainer", or an empty string.
const std::string& ancestor_step(const Json& replicated_job);

/// Returns the job's patch for the pods of `role`, and creates it if needed. `field` is one of
/// `patch_fields`. The patch is a pod template, or a pod spec in Trainer 2.0.
Json& pod_patch(Json& job, const std::string& field, const std::string& role);

/// Copies the patches of `original` to `clone`, except those that Kueue or ztune added.
void drop_foreign_patches(const Json& original, Json& clone);

} // namespace ztune::kube
