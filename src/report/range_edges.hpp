#pragma once

#include "report/summary.hpp"

namespace ztune {

/// One end of a range or of a list of ordered choices.
enum class RangeEdge : std::uint8_t { low, high };

/// Returns the edge that the best trial lies at or near, if widening the range there could help. It
/// cannot help if the edge is a natural limit, if a constraint blocks the way, or if a trial away
/// from the edge has the same value.
std::optional<RangeEdge> edge_to_widen(const StudySummary& summary, const Parameter& parameter);

/// Returns a sentence that tells the user how to widen the range.
std::string edge_advice(const StudySummary& summary, const Parameter& parameter, RangeEdge edge);

} // namespace ztune
