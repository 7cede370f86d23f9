#include "study/hooks/patch_hook.hpp"

#include "study/retry_policy.hpp"

namespace ztune {

PatchHook::PatchHook(StudyContext& context, const Trial& trial, const Run& run, Json job)
    : context_(&context) {
    start(trial, run, std::move(job));
}

void PatchHook::start(const Trial& trial, const Run& run, Json job) {
    input_job_ = std::move(job);
    call_.emplace(context_->spec->patch.exec.value_or(Hook{}),
                  context_->builder->hook_input(trial, run, input_job_),
                  context_->spec->hook_timeout, context_->hooks_running);
}

std::optional<Json> PatchHook::poll_call() {
    const auto output = call_ ? call_->poll() : std::nullopt;
    if (!output || !call_) {
        return std::nullopt;
    }
    try {
        return context_->builder->parse_hook_job(*output, input_job_);
    } catch (const Error& error) {
        call_->fail_with(error.what());
    }
}

std::optional<Json> PatchHook::poll() {
    try {
        auto job = poll_call();
        if (!job || failure_.empty()) {
            return job;
        }
    } catch (const Error& error) {
        if (!failure_.empty()) {
            throw BackendDown(failure_ +
                              "\n  It now also fails for a trial that it passed before.");
        }
        failure_ = fmt::format("patch.exec: {}", error.what());
        if (const Trial* const other = context_->accepted_trial) {
            const Run& run = other->runs.front();
            start(*other, run, context_->builder->build(other->point, other->number, run).job);
            return std::nullopt;
        }
    }
    throw Error(failure_);
}

} // namespace ztune
