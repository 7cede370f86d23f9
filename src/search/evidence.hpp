#pragma once

#include "search/domain.hpp"
#include "search/observation.hpp"

namespace ztune {

/// A trial with its place in the domain.
struct Sighting {
    Units units;
    const Observation* seen = nullptr;
    /// As the samplers take it. It is `pruned` only where `loss` is an estimate for such a trial.
    Observation::Outcome outcome = seen->outcome;
    double loss = seen->loss;
    /// The standard deviation of an estimate.
    double doubt = 0;

    [[nodiscard]] bool is(Observation::Outcome other) const { return outcome == other; }
    /// The loss that it is ranked by: infinite unless it is measured or pruned.
    [[nodiscard]] double standing() const {
        return is(Observation::Outcome::measured) || is(Observation::Outcome::pruned) ? loss
                                                                                      : HUGE_VAL;
    }
};

using Sightings = std::vector<Sighting>;

/// Those of the trials that say something of their place, which `places` has for each. A pruned
/// trial that diverged counts as failed, and one with no estimate yet as running. The history must
/// outlive them.
Sightings sightings_of(const Domain& domain, const History& history, std::vector<Units> places);

/// Those that ended: the measured and the pruned first, by loss, then the others as they came.
Sightings best_first(Sightings sightings);

/// The squared distance, where another choice or an absence counts as half an axis.
double squared_distance(const Domain& domain, const Units& a, const Units& b);

/// Tells the places where a trial would only repeat another.
class Crowding {
public:
    /// The domain must outlive this.
    explicit Crowding(const Domain& domain) : domain_(&domain) {}

    /// A trial whose outcome is `unknown` takes no place.
    void add(const Units& units, Observation::Outcome outcome);
    /// Undoes an `add`.
    void remove(const Units& units, Observation::Outcome outcome);

    /// Whether it is all but the place of a trial, or close to that of one that is running.
    [[nodiscard]] bool is_taken(const Units& units) const;

private:
    [[nodiscard]] bool within(const Units& a, const Units& b, double gap) const;

    const Domain* domain_;
    /// By a weighted sum of their places, so that only a few need comparing.
    std::multimap<double, Units> ended_;
    std::vector<Units> running_;
};

} // namespace ztune
