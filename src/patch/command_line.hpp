#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Text for a shell that runs what the slot does, with these of its variables.
std::string as_shell_text(const ProcessSpec& process, const Strings& variables);

} // namespace ztune
