#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Why the running trial should be stopped, in a few words for the user; empty if it should go on.
/// Its curve up to the step `judged` has been judged before. Trials that are being stopped must
/// already be `pruned` in the history, or two could each be stopped for the other.
std::string reason_to_prune(const Spec& spec, const History& history, std::size_t trial,
                            std::int64_t judged);

/// The loss that a trial must beat to have a chance.
std::optional<double> loss_to_beat(const Spec& spec, const History& history);

/// For `slower`: the run time in seconds past which a trial at this point can no longer win;
/// nothing while that is not known.
std::optional<double> pruning_time_limit(const Spec& spec, const History& history,
                                         const Point& point);

} // namespace ztune
