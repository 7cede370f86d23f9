#pragma once

#include "patch/slot.hpp"

namespace ztune {

/// Warnings of what the training program's command does that spoils a study: it publishes its
/// model. Throws `Error` where no trial could give a value: the program is not waited for or,
/// where the study `reads_log` with a regex, all its output goes to a file.
Strings hazards_in(const std::vector<Slot>& slots, bool reads_log);

} // namespace ztune
