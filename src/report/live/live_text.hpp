#pragma once

#include "io/footer.hpp"
#include "report/live/eta.hpp"

namespace ztune {

// A study that is under way, in words. `since` and `now` are as for `outlook_of`.

/// The progress bar, the best so far and the runs under way. They leave the screen's last column
/// free, and about half of its rows.
Strings live_lines(const Spec& spec, const StudySnapshot& snapshot, const TerminalInfo& terminal,
                   Time since, Time now);

/// The gist of that, for a log.
std::string status_line(const Spec& spec, const StudySnapshot& snapshot, Time since, Time now);

/// One line about a run that has just ended. `best` may be null. The value gets enough digits to
/// tell it from `earlier_best`.
std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const std::filesystem::path& logs);

} // namespace ztune
