#pragma once

#include "patch/slot.hpp"

namespace ztune {

/// Adds a warning for each of these variables that a container keeps from the slot's program,
/// unless `warnings` has it. Its words also suit a variable that ztune sets unasked.
void warn_of_unreached(const Slot& slot, const Strings& names, Strings& warnings);

} // namespace ztune
