#pragma once

#include "study/hooks/hook.hpp"
#include "study/study_context.hpp"

namespace ztune {

/// Passes a job through `patch.exec`. If the hook fails, it is tried on a job that it accepted
/// before. That shows whether the hook rejects this point or is broken.
class PatchHook {
public:
    /// `context` must outlive this object.
    PatchHook(StudyContext& context, const Trial& trial, const Run& run, Json job);

    /// Returns the patched job once it is ready. Throws `Error` if the hook fails only for this
    /// trial, and `BackendDown` if it fails for the earlier trial too.
    std::optional<Json> poll();

private:
    void start(const Trial& trial, const Run& run, Json job);
    std::optional<Json> poll_call();

    StudyContext* context_;
    Json input_job_;
    std::optional<HookCall> call_;
    /// The hook's error for this trial. It is set while the earlier trial is being tried.
    std::string failure_;
};

} // namespace ztune
