#pragma once

#include "study/hook.hpp"
#include "study/study_context.hpp"

namespace ztune {

/// Passes a job through `patch.exec`. If that fails, it tries a job that has passed before, to tell
/// a point that the hook refuses from a hook that is broken.
class PatchHook {
public:
    /// `shop` must outlive this.
    PatchHook(StudyContext& shop, const Trial& trial, const Run& run, Json job);

    /// The job, once it is there. Throws `Error` if the hook fails for this trial, and
    /// `BackendDown` if it fails for the other too.
    std::optional<Json> poll();

private:
    void start(const Trial& trial, const Run& run, Json job);
    std::optional<Json> poll_call();

    StudyContext* context_;
    Json input_job_;
    std::optional<HookCall> call_;
    /// This trial's, while the other is tried.
    std::string failure_;
};

} // namespace ztune
