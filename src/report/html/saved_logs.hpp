#pragma once

#include "report/summary.hpp"
#include "util/files.hpp"

namespace ztune {

/// Nothing where the run has no log, or it is gone or cannot be opened.
std::optional<File> open_saved_log(const StudySummary& summary, const Trial& trial, const Run& run);

/// The last lines that have any text, each cleaned and cut to a length that can be shown. Reads
/// only the file's end.
Strings read_log_tail(const File& log);

} // namespace ztune
