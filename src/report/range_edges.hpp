#pragma once

#include "report/summary.hpp"

namespace ztune {

/// An end of a range, or of ordered choices.
enum class RangeEdge : std::uint8_t { low, high };

/// The end that the best trial lies at or very near, if going past it could help: it is no natural
/// limit, no constraint stands in the way, and no trial further in did as well.
std::optional<RangeEdge> edge_to_widen(const StudySummary& summary, const Parameter& parameter);

/// A sentence on which way to widen it.
std::string edge_advice(const StudySummary& summary, const Parameter& parameter, RangeEdge edge);

} // namespace ztune
