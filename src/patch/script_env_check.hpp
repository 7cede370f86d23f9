#pragma once

#include "patch/job_format.hpp"

#include <filesystem>

namespace ztune {

/// Reads the script files that the job runs, as in `bash run.sh`, from `folder`. Throws `Error` if
/// their wrappers stop one of the variables from reaching any program, since ztune does not edit
/// them.
void check_script_files(const ProcessSpec& process, const std::filesystem::path& folder,
                        const Strings& variables);

} // namespace ztune
