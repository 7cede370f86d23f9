#pragma once

#include "search/gp/loss_predictor.hpp"

namespace ztune {

/// Predicts the final loss of each pruned trial, keyed by the trial's number. A prediction is
/// always worse than the best complete trial, and is infinite if the trial diverged. A trial is
/// left out if there is no complete trial to compare it with.
std::map<std::size_t, LossPrediction> predict_pruned_losses(const EncodedSpace& space,
                                                            const History& history);

} // namespace ztune
