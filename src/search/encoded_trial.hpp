#pragma once

#include "search/encoded_space.hpp"
#include "search/observation.hpp"

namespace ztune {

/// A trial with its place in the domain.
struct EncodedTrial {
    UnitVector units;
    const Observation* observation = nullptr;
    /// As the samplers take it. It is `pruned` only where `loss` is an estimate for such a trial.
    Observation::Outcome outcome = observation->outcome;
    double loss = observation->loss;
    /// The standard deviation of an estimate.
    double stddev = 0;

    [[nodiscard]] bool is(Observation::Outcome other) const { return outcome == other; }
    /// The loss that it is ranked by: infinite unless it is measured or pruned.
    [[nodiscard]] double ranking_loss() const {
        return is(Observation::Outcome::complete) || is(Observation::Outcome::pruned) ? loss
                                                                                      : HUGE_VAL;
    }
};

using EncodedTrials = std::vector<EncodedTrial>;

/// Those of the trials that say something of their place, which `places` has for each. A pruned
/// trial that diverged counts as failed, and one with no estimate yet as running. The history must
/// outlive them.
EncodedTrials encode_trials(const EncodedSpace& space, const History& history,
                            std::vector<UnitVector> points);

/// Those that ended: the measured and the pruned first, by loss, then the others as they came.
EncodedTrials rank_finished(EncodedTrials trials);

/// The squared distance, where another choice or an absence counts as half an axis.
double squared_distance(const EncodedSpace& space, const UnitVector& a, const UnitVector& b,
                        double mismatch = 0.25);

/// Tells the places where a trial would only repeat another.
class ProximityIndex {
public:
    /// The domain must outlive this.
    explicit ProximityIndex(const EncodedSpace& space) : space_(&space) {}

    /// A trial whose outcome is `unknown` takes no place.
    void add(const UnitVector& units, Observation::Outcome outcome);
    /// Undoes an `add`.
    void remove(const UnitVector& units, Observation::Outcome outcome);

    /// Whether it is all but the place of a trial, or close to that of one that is running.
    [[nodiscard]] bool is_too_close(const UnitVector& units) const;

private:
    [[nodiscard]] bool within(const UnitVector& a, const UnitVector& b, double gap) const;

    const EncodedSpace* space_;
    /// By a weighted sum of their places, so that only a few need comparing.
    std::multimap<double, UnitVector> ended_;
    std::vector<UnitVector> running_;
};

} // namespace ztune
