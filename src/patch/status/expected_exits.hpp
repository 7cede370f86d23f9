#pragma once

#include "patch/status/status_reports.hpp"
#include "patch/status/watched_programs.hpp"

namespace ztune {

/// Adds to the report the ways in which the script ends the program on purpose: with `timeout`,
/// with a signal, or by closing the pipe that it writes to.
void allow_expected_exits(const shell::Trace& trace, const WatchedProgram& program,
                          status_reports::CrashReport& report);

} // namespace ztune
