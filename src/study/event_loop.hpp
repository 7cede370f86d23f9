#pragma once

#include "study/study.hpp"

namespace ztune {

/// What the user wants of a study that is under way.
enum class LoopAction : std::uint8_t { proceed, cancel, detach };

/// Passes events between the two until the study is over, which gives true, or the order is to
/// leave. `order` is asked at least twice a second. `show`, if set, is called before each wait, and
/// says how soon to call it again.
bool run_loop(Study& study, Backend& backend, const std::function<Time()>& now,
              const std::function<LoopAction()>& order, const std::function<Duration()>& show = {});

} // namespace ztune
