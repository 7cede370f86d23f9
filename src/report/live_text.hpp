#pragma once

#include "io/footer.hpp"
#include "report/eta.hpp"

namespace ztune {

// A study that is under way, in words. `since` and `now` are as for `outlook_of`.

/// The progress bar, the best so far and the runs under way. They leave the screen's last column
/// free, and about half of its rows.
Strings live_lines(const Spec& spec, const StudySnapshot& glance, const TerminalInfo& screen,
                   Time since, Time now);

/// The gist of that, for a log.
std::string status_line(const Spec& spec, const StudySnapshot& glance, Time since, Time now);

} // namespace ztune
