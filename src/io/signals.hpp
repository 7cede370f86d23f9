#pragma once

#include "util/time.hpp"

namespace ztune {

/// Installs a handler. SIGHUP, SIGTSTP and SIGCONT stay ignored if they are, as under nohup.
void set_signal_handler(std::initializer_list<int> numbers, void (*handler)(int));

/// From now on SIGINT, SIGTERM and SIGHUP end the process at once, with 128 plus their number as
/// its exit code, and a file that is over its size limit is a failed write.
void exit_on_signals();

/// From now on SIGINT, SIGTERM and SIGHUP only set `interruption()`, and they and SIGCHLD make
/// `signal_descriptor()` readable. A closed pipe no longer ends the process.
void catch_signals();

/// The signal that asked this process to stop, or 0.
int received_stop_signal();
/// How many SIGINTs have come.
int interrupt_count();

/// Makes `signal_descriptor()` readable, from any thread.
void wake_up();

/// -1 before `catch_signals`.
int signal_descriptor();
void drain_signal_descriptor();

/// Sleeps until a caught signal comes, for at most `longest`, or until `descriptor` can be read,
/// which gives true.
bool sleep_until_signal(Duration longest, int descriptor = -1);

} // namespace ztune
