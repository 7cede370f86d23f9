#pragma once

#include "platform/preflight.hpp"

namespace ztune::local {

/// Looks for the programs and scripts that the job starts.
PreflightResult preflight(const Json& job);

} // namespace ztune::local
