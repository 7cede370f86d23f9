#pragma once

#include "search/gp/loss_predictor.hpp"

namespace ztune {

/// A trial together with its encoded point.
struct EncodedTrial {
    UnitVector units;
    const Observation* observation = nullptr;
    /// The outcome that samplers use. It is `pruned` only if `loss` holds a prediction.
    Outcome outcome = observation->outcome;
    double loss = observation->loss;
    /// The standard deviation of a predicted loss.
    double stddev = 0;

    [[nodiscard]] bool is(Outcome other) const { return outcome == other; }
    /// Returns the loss of a complete or pruned trial, and infinity for any other.
    [[nodiscard]] double ranking_loss() const {
        return is(Outcome::complete) || is(Outcome::pruned) ? loss : HUGE_VAL;
    }
};

using EncodedTrials = std::vector<EncodedTrial>;

/// Predicts the final loss of each pruned trial, keyed by the trial's number. A prediction is
/// always worse than the best complete trial, and is infinite if the trial diverged. A trial is
/// left out if there is no complete trial to compare it with.
std::map<std::size_t, LossPrediction> predict_pruned_losses(const EncodedSpace& space,
                                                            const History& history);

/// Pairs each trial with its entry of `points`, and leaves out trials whose outcome is unknown. A
/// pruned trial counts as failed if it diverged, and as pending if its loss cannot be predicted
/// yet. The history must outlive the result.
EncodedTrials encode_trials(const EncodedSpace& space, const History& history,
                            std::vector<UnitVector> points);

/// Returns the finished trials: first the complete and pruned ones by loss, then the others in
/// their original order.
EncodedTrials rank_finished(EncodedTrials trials);

/// Returns the squared distance. An axis adds `mismatch` if the points have different choices on
/// it, or if it is inactive in only one of them.
double squared_distance(const EncodedSpace& space, const UnitVector& a, const UnitVector& b,
                        double mismatch = 0.25);

/// Finds points that are so close to an existing trial that trying them would be a waste.
class ProximityIndex {
public:
    /// The space must outlive the index.
    explicit ProximityIndex(const EncodedSpace& space) : space_(&space) {}

    /// Ignores a trial whose outcome is `unknown`.
    void add(const UnitVector& units, Outcome outcome);
    /// Undoes an `add`.
    void remove(const UnitVector& units, Outcome outcome);

    /// Returns whether the point nearly equals a finished trial's, or is close to a running
    /// trial's.
    [[nodiscard]] bool is_too_close(const UnitVector& units) const;

private:
    [[nodiscard]] bool within(const UnitVector& a, const UnitVector& b, double gap) const;

    const EncodedSpace* space_;
    /// Keyed by a weighted sum of the unit values, so that a lookup compares only a few points.
    std::multimap<double, UnitVector> ended_;
    std::vector<UnitVector> running_;
};

} // namespace ztune
