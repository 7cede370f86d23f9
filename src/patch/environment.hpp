#pragma once

#include "core/value.hpp"
#include "patch/job_format.hpp"

#include <span>

namespace ztune {

/// The value that a job's program should see in an environment variable.
struct EnvSetting {
    std::string name;
    Value value;
    /// Whether the value comes from a template. Any other value may be a secret.
    bool tuned = false;
};

/// Makes the program see this value, whatever its script assigns. A null value unsets the variable.
/// Throws `Error` if that cannot be done.
void set_variable(ProcessSpec& process, const EnvSetting& setting);

/// Acts like `set_variable` on each setting in turn, but takes only linear time.
void set_variables(ProcessSpec& process, std::span<const EnvSetting> settings);

/// Passes variables that the process already sets through the program's wrappers.
void forward_variables(ProcessSpec& process, std::span<const EnvSetting> variables);

/// A quick test for whether the process may set any variable that `container_aliases` returns.
bool sets_container_aliases(const ProcessSpec& process);

/// Whether the process's environment or its script gives this variable a value.
bool sets_variable(const ProcessSpec& process, const std::string& name);

} // namespace ztune
