#pragma once

#include "patch/job_format.hpp"

#include <filesystem>

namespace ztune {

/// ztune never edits a script file that the job runs, as in `bash run.sh`. This reads such files
/// from `folder`, and throws `Error` if wrappers in them keep one of the variables from every
/// program.
void check_script_files(const ProcessSpec& process, const std::filesystem::path& folder,
                        const Strings& variables);

} // namespace ztune
