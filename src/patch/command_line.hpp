#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Returns shell code that sets the listed variables of the process and then runs its command.
std::string as_shell_text(const ProcessSpec& process, const Strings& variables);

} // namespace ztune
