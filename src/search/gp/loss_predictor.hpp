#pragma once

#include "search/encoded_space.hpp"
#include "search/observation.hpp"

#include <functional>

namespace ztune {

/// A trial's predicted final loss, and the standard deviation of the prediction.
struct LossPrediction {
    double loss = 0;
    double stddev = 0;
};

/// The trial's curve must be finite at the step that the predictor was fitted for.
using LossPredictor = std::function<LossPrediction(const Observation&)>;

/// Learns from the complete trials to predict a run's final loss from its loss at `step`, how fast
/// that loss is falling, and its point. The result is empty if no complete trial has that step. The
/// space must outlive the result.
LossPredictor fit_loss_predictor(const EncodedSpace& space, const History& history,
                                 std::int64_t step);

} // namespace ztune
