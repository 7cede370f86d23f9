#pragma once

#include "backend/backend.hpp"
#include "extract/log_reader.hpp"

namespace ztune {

/// Sets the run's result from how its job ended and from what its logs, in rank order, hold.
/// Returns warnings for the user.
Strings conclude(const Spec& spec, const JobStatus& status, std::vector<LogFindings> logs,
                 const Point& point, Run& run);

} // namespace ztune
