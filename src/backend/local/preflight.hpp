#pragma once

#include "backend/preflight.hpp"

namespace ztune::local {

/// Looks for the programs and scripts that the job starts.
Preflight preflight(const Json& job);

} // namespace ztune::local
