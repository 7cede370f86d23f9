#pragma once

#include "store/store.hpp"
#include "util/files.hpp"

namespace ztune {

/// Returns the file that says which study a folder of logs belongs to. It lies beside the folder,
/// which holds nothing but logs.
fs::path owner_file(const fs::path& folder);

/// Makes sure that no other study writes to this one's folder of logs, nor this one to another's.
/// If the folder is another's, the study moves on to `<folder>-2` or the next that is free, and a
/// copied study takes copies of its logs along. The result holds a lock on the folder.
File claim_logs_folder(Store& store, StudyRecord& study);

} // namespace ztune
