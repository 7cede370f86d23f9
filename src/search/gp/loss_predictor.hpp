#pragma once

#include "search/encoded_space.hpp"
#include "search/observation.hpp"

#include <functional>

namespace ztune {

/// The loss that a trial will end with, and the standard deviation of that guess.
struct LossPrediction {
    double loss = 0;
    double stddev = 0;
};

/// For a trial whose curve is finite at the step that this was made for.
using LossPredictor = std::function<LossPrediction(const Observation&)>;

/// Learns from the measured trials how a run ends, given its level at this step, how fast it is
/// still falling, and its place. Empty if none has that step. The domain must outlive it.
LossPredictor fit_loss_predictor(const EncodedSpace& space, const History& history,
                                 std::int64_t step);

} // namespace ztune
