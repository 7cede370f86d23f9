#pragma once

#include "patch/slot.hpp"

namespace ztune {

/// Warnings of what the training program's command does that spoils a study: it is not waited for,
/// it publishes its model or, where the study `reads_log`, its output goes to a file.
Strings hazards_in(const std::vector<Slot>& slots, bool reads_log);

} // namespace ztune
