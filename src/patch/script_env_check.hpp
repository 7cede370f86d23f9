#pragma once

#include "patch/job_format.hpp"

#include <filesystem>

namespace ztune {

/// Reads the script files that the job runs, as in `bash run.sh`, from `folder`. ztune does not
/// edit them, so this throws `Error` if their wrappers hide one of the variables from every
/// program.
void check_script_files(const ProcessSpec& process, const std::filesystem::path& folder,
                        const Strings& variables);

} // namespace ztune
