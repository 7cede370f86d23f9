#pragma once

#include "init/draft.hpp"

namespace ztune::init {

constexpr std::string_view zenith_annotation = "zenith-tune/optimization-config";

/// Adds what ZenithTune's annotation on the job asks for, with a warning for each part that is left
/// out. A parameter's default is the job's own value in `settings`. True if it gave the objective.
bool convert_annotation(const Json& job, const std::vector<Setting>& settings, Draft& draft);

} // namespace ztune::init
