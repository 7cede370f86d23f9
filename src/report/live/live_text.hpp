#pragma once

#include "io/footer.hpp"
#include "report/live/eta.hpp"

namespace ztune {

// The text that shows a running study's progress. See `estimate_eta` for `since` and `now`.

/// Returns the lines of the live display: the progress bar, the best trial so far and the runs in
/// progress. The lines leave the terminal's last column and about half of its rows free.
Strings live_lines(const Spec& spec, const StudySnapshot& snapshot, const TerminalInfo& terminal,
                   Time since, Time now);

/// Returns a one-line summary of the live display, for a log.
std::string status_line(const Spec& spec, const StudySnapshot& snapshot, Time since, Time now);

/// Returns one line about a run that has just ended. `best` may be null. The value gets enough
/// digits to differ from `earlier_best`.
std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const std::filesystem::path& logs);

} // namespace ztune
