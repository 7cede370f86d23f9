#include "study/hook.hpp"

#include "study/hook_supervisor.hpp"
#include "util/error.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

#include <thread>

namespace ztune {
namespace {

constexpr int most_at_once = 8;
constexpr std::size_t largest_output = std::size_t{8} << 20U;
constexpr std::size_t longest_errors = 1500;

} // namespace

std::optional<std::string> HookCall::poll() {
    if (!process_ && *running_ < most_at_once) {
        const File input = File::holding(input_);
        Launch launch{find_program(hook_.words.at(0), hook_.folder).string(), hook_.words};
        launch.arguments[0] = launch.program;
        launch.folder = hook_.folder;
        launch.input = &input;
        process_ = start_supervised(launch, time_limit_, largest_output);
        ++*running_;
    }
    auto result = process_ ? process_->poll() : std::nullopt;
    if (!result) {
        return std::nullopt;
    }
    errors_ = result->errors;
    hung_ = result->failure.starts_with("still running");
    if (!result->failure.empty()) {
        blame(result->failure + (hung_ ? ", which is the hook_timeout" : ""));
    }
    return std::move(result->output);
}

std::string HookCall::wait() {
    for (;; std::this_thread::sleep_for(interval)) {
        if (auto output = poll()) {
            return std::move(*output);
        }
    }
}

void HookCall::blame(std::string_view problem) const {
    const std::string errors = join(split(trim(masker().mask(errors_)), "\r\n"), " | ");
    const std::size_t cut = errors.size() - std::min(errors.size(), longest_errors);
    fail("'{}' failed: {}{}{}{}", excerpt(join(hook_.words, " ")), problem,
         errors.empty() ? "" : "; its stderr: ", cut > 0 ? "..." : "",
         valid_utf8(errors.substr(cut)));
}

void check_hooks(const Spec& spec) {
    for (const auto& [key, hook] :
         {std::pair("patch", spec.patch.exec), std::pair("objective", spec.objective.exec)}) {
        try {
            if (hook && !fs::is_directory(hook->folder)) {
                fail("it runs in {}, which is gone", hook->folder.string());
            }
            if (hook) {
                find_program(hook->words.at(0), hook->folder);
            }
        } catch (const Error& error) {
            fail("{}.exec: {}", key, error.what());
        }
    }
}

} // namespace ztune
