#pragma once

#include "io/subprocess.hpp"
#include "spec/spec.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// One call of `patch.exec` or `objective.exec`. Destroying this object kills the hook.
class HookCall : NonCopyable {
public:
    /// How often `poll` should be called.
    static constexpr Duration poll_interval = std::chrono::milliseconds(10);

    /// `running` counts the active calls, and must outlive this object. The hook does not start
    /// while too many others are running.
    HookCall(Hook hook, const Json& input, Duration time_limit, int& running)
        : hook_(std::move(hook)), input_(input.dump()), time_limit_(time_limit),
          running_(&running) {}
    ~HookCall() { *running_ -= process_ ? 1 : 0; }

    /// Returns the hook's output once it has ended. Throws `Error` if it fails or times out.
    std::optional<std::string> poll();
    /// Like `poll`, but blocks until the hook has ended.
    std::string wait();
    /// Throws an `Error` that names the hook and shows its stderr.
    [[noreturn]] void fail_with(std::string_view problem) const;
    [[nodiscard]] bool timed_out() const { return timed_out_; }

private:
    Hook hook_;
    std::string input_;
    Duration time_limit_;
    int* running_;
    std::unique_ptr<Subprocess> process_;
    std::string stderr_text_;
    bool timed_out_ = false;
};

/// Throws `Error` if a hook's program cannot be run, so that no trial is wasted on finding out.
void check_hooks(const Spec& spec);

/// The first argument that makes ztune the supervisor of a hook.
constexpr std::string_view supervise_hook_command = "__hook";

/// Starts a hook under a supervisor. The hook and all its descendants are killed if the returned
/// object is destroyed while the hook runs. At the latest, they are killed when this process ends,
/// even by `kill -9`.
std::unique_ptr<Subprocess> start_supervised(SpawnOptions hook, Duration time_limit,
                                             std::size_t output_limit);

/// The supervisor's main function. It takes the arguments after `supervise_hook_command`, and exits
/// with the hook's status.
[[noreturn]] void supervise_hook(const Strings& arguments);

} // namespace ztune
