#pragma once

#include "store/store.hpp"
#include "util/files.hpp"

namespace ztune {

/// Returns the file that records which study owns a log folder. It is beside the folder, so that
/// the folder contains only logs.
fs::path owner_file(const fs::path& folder);

/// Reserves a log folder for the study, and returns a lock on the folder. If another study owns the
/// folder, this study switches to `<folder>-2` or the next free name. A copied study copies its
/// logs to the new folder.
File claim_logs_folder(Store& store, StudyRecord& study);

} // namespace ztune
