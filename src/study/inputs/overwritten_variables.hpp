#pragma once

#include "patch/job_format.hpp"
#include "platform/input_reader.hpp"

namespace ztune::inputs {

/// ztune never edits the script files that a job runs or sources. This reads them, and throws
/// `Error` if they overwrite one of the variables before anything can have used it. It does nothing
/// where the files are not on this machine.
void check_variables_are_kept(const InputLocation& site, const ProcessSpec& slot,
                              const Strings& variables);

} // namespace ztune::inputs
