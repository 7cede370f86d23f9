#pragma once

#include "spec/spec.hpp"

#include <functional>

namespace ztune {

/// Calls `test` with legal points near `first`, so that each choice of each parameter, and each
/// parameter under a `when`, is in one of them where the constraints allow it. If `test` throws
/// `Error`, this throws one that names the value which causes it.
void test_each_choice(const Spec& spec, const Point& first,
                      const std::function<void(const Point&)>& test);

} // namespace ztune
