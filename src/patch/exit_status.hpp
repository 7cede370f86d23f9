#pragma once

#include "patch/slot.hpp"

namespace ztune {

/// Edits the job's scripts so that they report a crash of the training program which they would
/// otherwise hide. Returns whether the status of every training program is then within reach.
bool capture_exit_status(const JobFormat& format, Json& job);

} // namespace ztune
