#pragma once

#include "platform/backend.hpp"

#include <functional>

namespace ztune {

/// Work that sends requests to a back end and reacts to its events. A state machine reads no clock
/// and never waits: `run_loop` passes in the time and the events.
class StateMachine : NonCopyable {
public:
    virtual ~StateMachine() = default;

    /// Sends the requests that are due.
    virtual void advance(Time now) = 0;
    virtual void handle_event(const Event& event, Time now) = 0;
    [[nodiscard]] virtual bool is_done() const = 0;
    /// Returns how long `advance` can wait if no event arrives. It is negative if work is overdue.
    [[nodiscard]] virtual Duration idle_time(Time now) const = 0;

    /// Is called for `LoopAction::cancel`.
    virtual void cancel() {}
    /// Is called when the loop returns or the back end is down, to store unsaved changes.
    virtual void checkpoint(Time /*now*/) {}
};

/// What the user wants the loop to do.
enum class LoopAction : std::uint8_t { proceed, cancel, detach };

using TimeSource = std::function<Time()>;
using InterruptCheck = std::function<bool()>;

/// The one event loop. It passes the back end's events to `machine` until the machine is done or
/// `next_action` says to detach, and returns true in the first case. `next_action` is called at
/// least twice a second. `refresh_display`, if set, is called before each wait, and returns how
/// soon to call it again.
bool run_loop(StateMachine& machine, Backend& backend, const TimeSource& now,
              const std::function<LoopAction()>& next_action,
              const std::function<Duration()>& refresh_display = {});

/// Calls `run_loop`, and detaches once `interrupted` returns true. Returns whether `machine` is
/// done.
bool run_until_interrupted(StateMachine& machine, Backend& backend, const TimeSource& now,
                           const InterruptCheck& interrupted);

} // namespace ztune
