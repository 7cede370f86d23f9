#include "study/hook_patching.hpp"

#include "study/patience.hpp"

namespace ztune {

HookPatching::HookPatching(Workshop& shop, const Trial& trial, const Run& run, Json job)
    : shop_(&shop) {
    start(trial, run, std::move(job));
}

void HookPatching::start(const Trial& trial, const Run& run, Json job) {
    given_ = std::move(job);
    call_.emplace(shop_->spec->patch.exec.value_or(Hook{}),
                  shop_->maker->hook_input(trial, run, given_), shop_->spec->hook_timeout,
                  shop_->hooks_running);
}

std::optional<Json> HookPatching::answer() {
    const auto output = call_ ? call_->poll() : std::nullopt;
    if (!output || !call_) {
        return std::nullopt;
    }
    try {
        return shop_->maker->from_hook(*output, given_);
    } catch (const Error& error) {
        call_->blame(error.what());
    }
}

std::optional<Json> HookPatching::poll() {
    try {
        auto job = answer();
        if (!job || failure_.empty()) {
            return job;
        }
    } catch (const Error& error) {
        if (!failure_.empty()) {
            throw BackendDown(failure_ +
                              "\n  It now also fails for a trial that it passed before.");
        }
        failure_ = fmt::format("patch.exec: {}", error.what());
        if (const Trial* const other = shop_->accepted) {
            const Run& run = other->runs.front();
            start(*other, run, shop_->maker->make(other->point, other->number, run).job);
            return std::nullopt;
        }
    }
    throw Error(failure_);
}

} // namespace ztune
