#pragma once

#include "draft/draft.hpp"

namespace ztune::draft {

/// Adds rules that give each trial its own of these paths. One that could break the job is
/// commented out, and a path that no rule reaches gets a note.
void keep_trials_apart(std::vector<SharedPath> paths, const Survey& survey, Draft& draft);

} // namespace ztune::draft
