#include "study/hooks/hook.hpp"

#include "util/error.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

#include <thread>

namespace ztune {
namespace {

constexpr int max_parallel_hooks = 8;
constexpr std::size_t max_hook_output = std::size_t{8} << 20U;
constexpr std::size_t max_stderr_shown = 1500;

} // namespace

std::optional<std::string> HookCall::poll() {
    if (!process_ && *running_ < max_parallel_hooks) {
        const File input = File::temporary(input_);
        SpawnOptions options{find_program(hook_.argv.at(0), hook_.workdir).string(), hook_.argv};
        options.arguments[0] = options.program;
        options.workdir = hook_.workdir;
        options.input = &input;
        process_ = start_supervised(options, time_limit_, max_hook_output);
        ++*running_;
    }
    auto result = process_ ? process_->poll() : std::nullopt;
    if (!result) {
        return std::nullopt;
    }
    stderr_text_ = result->errors;
    timed_out_ = result->failure.starts_with("still running");
    if (!result->failure.empty()) {
        fail_with(result->failure + (timed_out_ ? ", which is the hook_timeout" : ""));
    }
    return std::move(result->output);
}

std::string HookCall::wait() {
    for (;; std::this_thread::sleep_for(poll_interval)) {
        if (auto output = poll()) {
            return std::move(*output);
        }
    }
}

void HookCall::fail_with(std::string_view problem) const {
    const std::string errors = join(split(trim(masker().mask(stderr_text_)), "\r\n"), " | ");
    const std::size_t cut = errors.size() - std::min(errors.size(), max_stderr_shown);
    fail("'{}' failed: {}{}{}{}", excerpt(join(hook_.argv, " ")), problem,
         errors.empty() ? "" : "; its stderr: ", cut > 0 ? "..." : "",
         valid_utf8(errors.substr(cut)));
}

void check_hooks(const Spec& spec) {
    for (const auto& [key, hook] :
         {std::pair("patch", spec.patch.exec), std::pair("objective", spec.objective.exec)}) {
        try {
            if (hook && !fs::is_directory(hook->workdir)) {
                fail("it runs in {}, which is gone", hook->workdir.string());
            }
            if (hook) {
                find_program(hook->argv.at(0), hook->workdir);
            }
        } catch (const Error& error) {
            fail("{}.exec: {}", key, error.what());
        }
    }
}

} // namespace ztune
