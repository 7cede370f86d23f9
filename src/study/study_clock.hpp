#pragma once

#include "store/store.hpp"

namespace ztune {

/// Makes `current_time` fit the times that earlier processes stored for the study, in case the
/// system's clock was set in between.
void continue_study_clock(const Store& store, const StudyRecord& study, const Spec& spec);

} // namespace ztune
