#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// What reports call an objective whose spec gives no `name`.
std::string default_objective_name(const Objective& objective);

} // namespace ztune
