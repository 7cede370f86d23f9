#pragma once

#include "core/value.hpp"
#include "patch/job_format.hpp"

#include <span>

namespace ztune {

/// The value that a variable is to have in a job's program.
struct EnvSetting {
    std::string name;
    Value value;
    /// Whether the value comes from a template. Any other may be a secret.
    bool tuned = false;
};

/// Makes the slot's program see this value of a variable, or with null none, whatever its script
/// assigns. Throws `Error` where that cannot be done.
void set_variable(ProcessSpec& process, const EnvSetting& setting);

/// The same for each of these in turn, in a time that grows linearly with their number.
void set_variables(ProcessSpec& process, std::span<const EnvSetting> settings);

/// The same for variables that the slot already gives these values: they only have to get through
/// the wrappers of the program.
void forward_variables(ProcessSpec& process, std::span<const EnvSetting> variables);

/// A quick test for whether the slot may set any of the `container_aliases` of a variable.
bool sets_container_aliases(const ProcessSpec& process);

/// Whether the slot's variables or its text give this variable a value.
bool sets_variable(const ProcessSpec& process, const std::string& name);

} // namespace ztune
