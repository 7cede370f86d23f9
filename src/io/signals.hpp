#pragma once

#include "util/time.hpp"

namespace ztune {

/// Installs a handler. SIGHUP, SIGTSTP and SIGCONT stay ignored if they are, as under nohup.
void set_signal_handler(std::initializer_list<int> numbers, void (*handler)(int));

/// Makes SIGINT, SIGTERM and SIGHUP exit at once, with 128 plus the signal's number as the exit
/// code. A write beyond the file size limit then fails instead of killing the process.
void exit_on_signals();

/// Makes SIGINT, SIGTERM and SIGHUP only set `received_stop_signal()`. These signals and SIGCHLD
/// also make `signal_descriptor()` readable. A closed pipe no longer ends the process.
void catch_signals();

/// Returns the signal that asked this process to stop, or 0.
int received_stop_signal();
/// Returns how many SIGINTs have arrived.
int interrupt_count();

/// Makes `signal_descriptor()` readable. Any thread may call this.
void wake_up();

/// Returns a descriptor that becomes readable when a signal arrives, or -1 before `catch_signals`.
int signal_descriptor();
void drain_signal_descriptor();

/// Sleeps until a caught signal arrives, `timeout` passes, or `descriptor` becomes readable.
/// Returns true in the last case.
bool sleep_until_signal(Duration timeout, int descriptor = -1);

} // namespace ztune
