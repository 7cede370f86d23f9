#pragma once

#include "patch/job_format.hpp"
#include "platform/input_reader.hpp"

namespace ztune::inputs {

/// Throws `Error` if a script file that the job runs or sources overwrites one of the variables
/// before anything can have used it. ztune cannot fix that, because it never edits those files.
/// Does nothing if the files are not on this machine.
void check_variables_are_kept(const InputLocation& location, const ProcessSpec& process,
                              const Strings& variables);

} // namespace ztune::inputs
