#pragma once

#include "platform/backend.hpp"
#include "spec/spec.hpp"
#include "store/store.hpp"

#include <functional>

namespace ztune {

// For back ends whose jobs and logs can show up late. With others, these do nothing. They return
// early once `leave` is true, and throw `Unavailable` where the back end stays down.

/// Has the back end look for surplus jobs from now on.
void start_duplicate_scan(const Store& store, const StudyRecord& study, Backend& backend);
/// Waits until it has done so once more. False if it was told to leave.
bool cancel_duplicates(const Store& store, const StudyRecord& study, Backend& backend,
                       const std::function<bool()>& leave);

enum class SyncResult : std::uint8_t { unchanged, changed, interrupted };

/// Once a study is over and swept: reads each log once more, corrects the runs whose logs have
/// grown, and sweeps again. Each log is read only once, however often this is called.
SyncResult sync_late_logs(Store& store, const StudyRecord& study, const Spec& spec,
                          Backend& backend, const std::function<bool()>& leave);

} // namespace ztune
