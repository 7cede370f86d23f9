#pragma once

#include "patch/job_format.hpp"

namespace ztune {

/// Throws `Error` if a job would end before its training program does, or if the objective
/// `reads_log` and all that the program prints goes to a file.
void check_for_lost_output(const std::vector<ProcessSpec>& processes, bool reads_log);

} // namespace ztune
