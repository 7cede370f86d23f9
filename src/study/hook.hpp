#pragma once

#include "io/subprocess.hpp"
#include "spec/spec.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// One call of `patch.exec` or `objective.exec`. It is killed with this object.
class HookCall : NonCopyable {
public:
    /// How often `poll` should be called.
    static constexpr Duration poll_interval = std::chrono::milliseconds(10);

    /// `running` counts the calls under way, and must outlive this; a call waits its turn.
    HookCall(Hook hook, const Json& input, Duration time_limit, int& running)
        : hook_(std::move(hook)), input_(input.dump()), time_limit_(time_limit),
          running_(&running) {}
    ~HookCall() { *running_ -= process_ ? 1 : 0; }

    /// What it printed, once it has ended. Throws `Error` if it fails or hangs.
    std::optional<std::string> poll();
    /// The same, for a caller that has nothing else to do.
    std::string wait();
    /// Throws `Error` that names the hook and shows its stderr.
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

/// Throws `Error` where a hook's program cannot be run, so that no trial is spent to find out.
void check_hooks(const Spec& spec);

} // namespace ztune
