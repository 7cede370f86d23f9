#pragma once

#include "store/store.hpp"
#include "study/event_loop.hpp"

namespace ztune {

/// Cancels the study's jobs without saving their logs and results. `save_error` says why those
/// cannot be saved, and is logged. Throws `Unavailable` if some jobs may still be running.
void force_cancel_jobs(const std::string& save_error, const Store& store, const StudyRecord& study,
                       const Spec& spec, const InterruptCheck& interrupted);

} // namespace ztune
