#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Throws `Error` if the job would end before its training program does. If the objective
/// `reads_log`, also throws if all of the program's output goes to a file.
void check_for_lost_output(const std::vector<ProcessSpec>& processes, bool reads_log);

} // namespace ztune
