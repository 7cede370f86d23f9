#pragma once

#include "search/gp/loss_predictor.hpp"

namespace ztune {

/// For each pruned trial, by its number, how it would probably have ended. That is always worse
/// than the best measured trial, and infinite if it diverged. One that has no measured trial to be
/// compared with is left out.
std::map<std::size_t, LossPrediction> predict_pruned_losses(const EncodedSpace& space,
                                                            const History& history);

} // namespace ztune
