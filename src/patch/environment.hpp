#pragma once

#include "core/value.hpp"
#include "patch/slot.hpp"

namespace ztune {

/// Makes the slot's program see this value of a variable, or with null none, whatever its script
/// assigns. Throws `Error` where that cannot be done.
void set_variable(Slot& slot, const std::string& name, const Value& value);

/// Whether the slot's variables or its text give this variable a value.
bool sets_variable(const Slot& slot, const std::string& name);

} // namespace ztune
