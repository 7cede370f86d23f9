#pragma once

#include "report/insights.hpp"

namespace ztune {

/// All that the page's scripts draw from. Its texts are printable, and its times are seconds since
/// `origin`. It is no interface: pipelines have the JSON report.
Json page_data(const StudySummary& summary, const Insights& insights);

} // namespace ztune
