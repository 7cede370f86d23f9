#pragma once

#include "report/insights.hpp"

namespace ztune {

/// Returns the data that the page's scripts draw. Strings are safe to display, and times are
/// seconds since the member `origin`. The layout is private; other programs use the JSON report.
Json page_data(const StudySummary& summary, const Insights& insights);

} // namespace ztune
