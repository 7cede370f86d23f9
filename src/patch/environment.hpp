#pragma once

#include "core/value.hpp"
#include "patch/slot.hpp"

namespace ztune {

/// The value that a variable is to have in a job's program.
struct VariableSetting {
    std::string name;
    Value value;
    /// Whether the value comes from a template. Any other may be a secret.
    bool tuned = false;
};

/// Makes the slot's program see this value of a variable, or with null none, whatever its script
/// assigns. Throws `Error` where that cannot be done.
void set_variable(Slot& slot, const VariableSetting& setting);

/// The same for a variable that the slot already gives this value: it only has to get through the
/// wrappers of the program.
void pass_variable(Slot& slot, const VariableSetting& variable);

/// Whether the slot's variables or its text give this variable a value.
bool sets_variable(const Slot& slot, const std::string& name);

} // namespace ztune
